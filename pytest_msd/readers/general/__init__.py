"""The formats other than text that any program may write."""

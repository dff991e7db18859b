"""Delimited and aligned text: its layout, and its cells at any size."""

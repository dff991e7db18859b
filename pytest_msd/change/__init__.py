"""How an output differs from its baseline."""

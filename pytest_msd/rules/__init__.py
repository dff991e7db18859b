"""The rules: paired points in, findings out."""

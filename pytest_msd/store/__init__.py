"""Baselines and history on disk."""

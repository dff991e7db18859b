"""Scoring grids chunk by chunk, on one core or on a cluster."""

"""Judging grids that are too large to take as rows."""

"""Grids: NetCDF's conventions, pairing by axes, and scoring a chunk at a time."""

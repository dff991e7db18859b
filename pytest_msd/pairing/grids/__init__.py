"""Pairing two grids axis by axis, with no row for each cell."""

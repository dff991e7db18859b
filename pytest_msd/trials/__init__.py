"""Genotype x environment tables (Gauch 2006): genotypes are rows, and NaN marks an empty cell."""

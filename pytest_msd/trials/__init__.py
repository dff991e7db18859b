"""Variety trials, by the methods of Gauch (2006).

Throughout, a table has a row for each genotype and a column for each environment, and NaN marks an
empty cell. A family is AMMI, GGE or PCA, and a member of it is its fit with some number of axes.
"""

"""Delimited and aligned text.

`layout` finds the delimiter and the header, `splitting` cuts lines into cells, and `rows` keeps the
lines that are rows. `delimited` does that to a small file, and `streaming` to the `blocks` of a
large one.
"""

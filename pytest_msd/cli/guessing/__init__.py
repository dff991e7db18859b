"""A case worked out from two files, for `init` and `compare`. `case.py` lists the steps."""

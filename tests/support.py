"""The private names that tests need.

Tests go through the public names wherever they can. This is the only test module that imports from
the package's private modules, so that moving one of those changes a line here and nothing else.
"""

"""The files of simulators and agencies, each known by its content.

Their headers can change part of the way down, so they share a reader of their own. `lines` holds
the text, `spaced` and `separated` find the cells under each header, and `stack` makes one table of
those blocks.
"""

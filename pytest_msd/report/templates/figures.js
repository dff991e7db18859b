// A closer look at the figures.

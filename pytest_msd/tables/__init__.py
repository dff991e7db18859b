"""Tables: a cell gets its meaning here, whatever format held it."""

"""Files and in-memory tables as columns."""

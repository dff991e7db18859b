"""One run: it merges the checks' results, sees that they are complete, and does all the writing."""

"""One check: pair, judge, explain, and propose baselines. It writes nothing."""

"""One check: a case, an output and the baselines give a result and proposals. It writes nothing."""

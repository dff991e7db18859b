"""Speed benchmarks (speed_*.py) and seeded studies of the verdicts (study_*.py)."""

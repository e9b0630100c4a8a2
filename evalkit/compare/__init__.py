"""Compares results with a baseline: the diff, the baseline store, verdicts and significance."""

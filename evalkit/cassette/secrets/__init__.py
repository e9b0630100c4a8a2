"""Keeps secrets out of cassettes, baselines and reports."""

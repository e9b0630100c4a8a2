"""Turns a run into a result: metrics, limits and the cascade."""

"""Turns a log of queries into cases: `layout` and `reader` read it, `sample` draws, and `store` writes."""

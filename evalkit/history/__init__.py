"""Runs the code of a git revision, for `evalkit compare`."""

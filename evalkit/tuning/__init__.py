"""`tune`: searches for better values of the program's parameters, and tests the gain on unseen cases.

A *point* gives each parameter a value, and a *trial* is the suite replayed at one point. The cases are split
into *folds*. Each fold is scored at the point that the other cases choose, and never steers its own search.
Nothing here runs a case: `api/tune_replays.py` does.
"""

"""The reports of `tune`: `content.py` has what they say, and the others have a format each."""

"""The report of `compare --variant`: `content.py` has what it says, and each format has a file."""

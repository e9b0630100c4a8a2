"""The project's files as a worker sees them: each case finds them as they were, and its writes are dropped.

Where Linux grants a mount namespace, an overlay takes the writes and every path stays as it is. Elsewhere the
worker runs in a copy. Either way one folder holds what has been written, and a case is undone by comparing
two listings of it. `lease.py` is the command's side of this, and `view.py` is the worker's.
"""

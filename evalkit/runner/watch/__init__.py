"""For `check --watch`: hears of saves, and starts workers with their libraries loaded.

A **template** is a worker that has stopped just before the project's import, having run the imports of
libraries with which that would begin. Each round's worker is a copy of it, and imports the project anew.
`opening.py` finds those imports, and `worker/template.py` is the other end of `template.py`.
"""

"""Leaves state behind in every place that it can, and reports what it found there."""

import locale
import os
import pathlib
import tempfile
import time

CACHE = pathlib.Path.home() / ".cache" / "app"
CACHE.mkdir(parents=True)
SEEN = []


def run(query):
    folders = CACHE, pathlib.Path(tempfile.gettempdir()), pathlib.Path(os.environ["APP_STATE"])
    found = [[path.name for path in folder.iterdir()] for folder in folders]
    for folder in folders:
        (folder / query).touch()
    SEEN.append(query)
    return {
        "found": found,
        "seen": len(SEEN),
        "hash": hash("a"),
        "zone": time.strftime("%z"),
        "cache": str(CACHE),
        "encoding": locale.getpreferredencoding().lower(),
        "region": os.environ["REGION"],
        "shared": (pathlib.Path.home() / ".aws/config").read_text(),
        "private": (pathlib.Path.home() / "private").exists(),
    }

"""A target that calls an engine while it is being imported."""

import json
import os
import urllib.request

WORDS = json.load(urllib.request.urlopen(os.environ["URL"] + "spare", timeout=30))


def run(query):
    return WORDS[0]

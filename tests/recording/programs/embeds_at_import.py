"""Embeds its corpus and opens a session as it is imported, and makes an id and reads the date then."""

import json
import os
import time
import uuid
from urllib.request import urlopen

CORPUS = ["tea", "coffee"]
STARTED = time.time()
WORKER = uuid.uuid4().hex


def post(path, **fields):
    with urlopen(os.environ["URL"] + path, json.dumps(fields).encode()) as response:
        return json.load(response)


post("/sessions")
VECTORS = post("/v1/embeddings", model="small", input=CORPUS)["vectors"]


def run(query):
    return {"corpus": VECTORS, "answer": post("/ask", query=query)}

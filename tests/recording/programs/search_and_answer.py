"""Searches, and then asks a model."""

import os

import requests

PROMPT = "Answer briefly"


def run(query):
    found = requests.get(os.environ["URL"] + "/search", params={"q": query})
    results = found.json()["results"] if found.ok else []
    if query == os.environ.get("FAIL"):
        raise ValueError("no good")
    reply = requests.post(os.environ["URL"] + "/llm", json={"prompt": PROMPT, "q": query}).json()
    return {"results": results, "answer": reply["text"]}

"""An agent with made-up values in a URL's path, a prompt, a form, its output and its view."""

import json
import os
import secrets
import time
import urllib.request


def post(path, body):
    return urllib.request.urlopen(os.environ["URL"] + path, body.encode()).read().decode()


post("/hello", f"client=app&nonce={secrets.token_hex(8)}")


def run(question):
    found = post(f"/jobs/{secrets.token_urlsafe(9)}/search", f"look for {question} at {time.time()}")
    messages = [
        {"role": "system", "content": "Be polite."},
        {"role": "user", "content": question},
        {"role": "tool", "content": f'{found}\n"job" {secrets.token_hex(4)}'},
    ]
    answer = post("/chat", json.dumps({"messages": messages}))
    return {"answer": f"{answer} (trace {secrets.token_hex(4)})", "seconds": time.time()}


def view(output):
    return f"Answer: {output['answer']}"

"""Tries a failing engine again after a pause, and falls back on another."""

import os
import time

import requests

FLAKY = os.environ["FLAKY_URL"]
BACKUP = os.environ["BACKUP_URL"]
ATTEMPTS = 4
TIMEOUT = 0.8
PAUSE = 0.25


def search(url, query):
    response = requests.get(f"{url}/search", params={"q": query, "n": 5}, timeout=TIMEOUT)
    response.raise_for_status()
    return response.json()["results"]


def run(query):
    errors = []
    for attempt in range(ATTEMPTS):
        try:
            return {"errors": errors, "results": search(FLAKY, query)[:3]}
        except requests.Timeout:
            errors.append("timed out")
        except requests.HTTPError as error:
            errors.append(error.response.status_code)
            if error.response.status_code < 500:
                break
        time.sleep(PAUSE * 2**attempt)
    return {"errors": errors, "results": search(BACKUP, query)}

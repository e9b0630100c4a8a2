"""Makes a call while it is imported."""

import requests

URL = "http://127.0.0.1:8741"
CONFIG = requests.get(f"{URL}/config", timeout=30).json()


def run(query):
    response = requests.get(f"{URL}/search", params={"q": query, "region": CONFIG["region"]}, timeout=30)
    return {"region": CONFIG["region"], "found": len(response.json()["results"])}

"""Logs in with a key, searches with the token, and signs an order. A reranker has a key of its own."""

import hashlib
import hmac
import json
import os
import uuid

import requests

SHOP = os.environ["SHOP_URL"]
RERANKER = os.environ["RERANKER_URL"]
RERANK = False


def signature(body):
    return hmac.new(os.environ["SHOP_API_KEY"].encode(), body.encode(), hashlib.sha256).hexdigest()


def search(session, token, query):
    headers = {"Authorization": f"Bearer {token}", "X-Request-Id": str(uuid.uuid4())}
    response = session.get(f"{SHOP}/search", params={"q": query, "n": 4}, headers=headers, timeout=10)
    return response.json().get("results", [])


def rerank(results):
    headers = {"Authorization": f"Bearer {os.environ['RERANKER_API_KEY']}"}
    return requests.post(f"{RERANKER}/rerank", json=results, headers=headers, timeout=10).json()


def order(session, results):
    body = json.dumps({"items": [result["id"] for result in results[:2]], "express": True})
    headers = {"X-Signature": signature(body), "Idempotency-Key": str(uuid.uuid4())}
    return session.post(f"{SHOP}/order", data=body, headers=headers, timeout=10).status_code


def run(query):
    session = requests.Session()
    session.headers.update({"User-Agent": "shopper/2.1 (help@shop.example)"})
    login = session.post(f"{SHOP}/login", headers={"X-Api-Key": os.environ["SHOP_API_KEY"]}, timeout=10)
    results = search(session, login.json()["access_token"], query)
    if RERANK and os.getenv("RERANKER_API_KEY"):
        results = rerank(results)
    return {"results": results, "ordered": order(session, results) == 200}

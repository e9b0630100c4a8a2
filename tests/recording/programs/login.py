"""Logs in, searches with the token, and calls a paid engine if it has that key."""

import os

import requests


def run(query):
    with requests.Session() as session:
        token = session.post(os.environ["URL"] + "/accessToken").json()["accessToken"]
        found = session.get(
            os.environ["URL"] + "/search", params={"q": "old"}, headers={"Authorization": token}
        )
        paid = os.getenv("PAID_API_KEY") and session.get(os.environ["PAID"]).text
    return [found.status_code, paid]

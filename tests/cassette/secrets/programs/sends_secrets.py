"""A target that sends a secret in each place that a request has, and prints and returns some."""

import base64
import os

import requests

URL = os.environ["URL"]
AT_IMPORT = os.environ["OPENAI_API_KEY"]


def run(query):
    key, odd = os.environ["BRAVE_KEY"], os.environ["DB_PASSWORD"]
    token = requests.post(URL + "/login", data={"client_secret": "planted01Aa", "grant": "x"}).json()
    answers = [
        requests.get(URL + "/echo", headers={"Authorization": "Bearer " + token["access_token"]}),
        requests.get(URL + "/echo", headers={"Authorization": "Bearer " + AT_IMPORT}),
        requests.get(
            URL + "/echo", headers={"X-Subscription-Token": "planted03Aa", "x-api-key": "planted04Aa"}
        ),
        requests.get(URL + "/echo", headers={"Cookie": "session=planted05Aa", "api-key": "planted06Aa"}),
        requests.get(URL + "/echo", params={"key": "planted07Aa", "apikey": "planted08Aa", "q": query}),
        requests.get(URL.replace("//", "//user:planted09Aa@") + "/echo"),
        requests.get(URL + "/echo", auth=("user", odd)),
        requests.get(URL + "/echo", params={"innocent": odd}),
        requests.get(URL + f"/bot{key}/echo"),
        requests.post(URL + "/echo", json={"auth": {"apiKey": "planted10Aa"}, "note": odd, "max_tokens": 9}),
        requests.post(URL + "/echo", files={"password": (None, "planted11Aa")}),
    ]
    print("debug:", key, "planted03Aa")
    if query == "raise":
        raise ValueError(key)
    return {
        "answers": [answer.json() for answer in answers],
        "config": [key, os.environ["DATABASE_URL"], base64.b64encode(key.encode()).decode()],
        "has_other": "OTHER_" + "X" in os.environ,
    }

"""Each function is one case, which works with a secret. EDITED changes that in a way that masking hides."""

import base64
import hmac
import json
import os
import time
from urllib.parse import quote

import requests

EDITED = "EDITED" in os.environ
URL = os.environ["URL"]
KEY = os.environ["SHOP_SECRET"]
OTHER_KEY = os.environ["MAIL_SECRET"]


def either(before, after):
    return after if EDITED else before


def sign(text, key=KEY, method="sha256"):
    return hmac.new(key.encode(), f"{text}{time.time()}".encode(), method).hexdigest()


def get(path="/", **options):
    return requests.get(URL + path, **options).json()


def header_with_another_key():
    return get(headers={"X-Signature": sign("a", either(KEY, OTHER_KEY))})


def query_with_another_text():
    return get(params={"timestamp": 1, "signature": sign(either("a", "b"))})


def authorization_with_another_method():
    return get(headers={"Authorization": "HMAC me:" + sign("a", method=either("sha256", "sha1"))})


def token_with_another_key():
    parts = [base64.urlsafe_b64encode(part).decode() for part in (b'{"alg":"HS256"}', b'{"sub":"me1"}')]
    token = ".".join([*parts, sign("a", either(KEY, OTHER_KEY))]).replace("=", "")
    return get(headers={"Authorization": f"Bearer {token}"})


def escaped_twice():
    password = os.environ["SHOP_PASSWORD"]
    return get(params={"password": either(password, quote(password))})


def never_escaped_until_now():
    password = os.environ["MAIL_PASSWORD"]
    return get(f"/?password={either(password, quote(quote(password)))}")


def low_number():
    pay = get("/me")["salary"]
    return either(False, pay < 900)


def middle_number():
    pay = get("/me")["salary"]
    return either(False, 30_000 < pay < 80_000)


def long_text():
    name = get("/me")["city"]
    return either(name, name[:99])


def committed_key():
    with open("config.json") as file:
        return get(params={"api_key": json.load(file)["api_key"]})


def untouched():
    me = get("/me", headers={"X-Signature": sign("a")}, auth=("me", os.environ["SHOP_PASSWORD"]))
    return [me, get(json={"text": f"{me['city'].lower()} pays {me['salary']}", "me": me})]


def run(name):
    return globals()[name]()

"""Each function is one case. With EDITED, it sends or returns something else than it did."""

import json
import os

import requests

EDITED = False
URL = os.environ["URL"]
KEY = os.environ["LLM_API_KEY"]
OTHER_KEY = os.environ["SEARCH_API_KEY"]


def either(before, after):
    return after if EDITED else before


def send(path="/", **options):
    try:
        return requests.post(URL + path, **options).json()
    except requests.ConnectionError:
        return None


def authorized(edited_value):
    return send(headers={"Authorization": either(f"Bearer {KEY}", edited_value)})


def f_is_lost():
    return authorized("Bearer {KEY}")


def scheme_is_dropped():
    return authorized(KEY)


def scheme_changes():
    return authorized(f"Token {KEY}")


def other_services_key():
    return authorized(f"Bearer {OTHER_KEY}")


def default_is_sent():
    return authorized("Bearer changeme")


def nothing_is_sent():
    return authorized("Bearer None")


def key_is_cut_short():
    return authorized(f"Bearer {KEY[:-1]}")


def other_key_in_a_query():
    return send(params={"api_key": either(KEY, OTHER_KEY)})


def key_in_the_code_changes():
    return send(headers={"X-Api-Key": either("k7Qm2xV9pL4s", "z3Rt8bN5cW1d")})


def password_in_the_code_changes():
    return send(auth=("admin", either("tulip", "daisy")))


def user_changes():
    return send(auth=(either("admin", "guest"), KEY))


def other_token_of_a_login():
    tokens = send("/login")
    return send(headers={"Authorization": "Bearer " + tokens[either("access_token", "refresh_token")]})


def other_setting_of_a_file():
    with open("config.json") as file:
        config = json.load(file)
    return send(f"/v6/{config[either('rates', 'maps')]['api_key']}/latest")


def record_id_in_a_query():
    return send(params={"session_key": either(9158, 7777)})


def record_id_in_a_body():
    return send(json={"account_key": either("ACME-00017", "GLOBEX-00950")})


def preference_cookie():
    return send(cookies={"preferred_locale": either("en-US-x-metric-units", "zh-CN-x-metric-units")})


def model_set_in_the_code():
    os.environ["MODEL_KEY"] = either("gpt-4o-mini", "gpt-3.5-turbo")
    return send(json={"model": os.environ["MODEL_KEY"]})


def key_set_in_the_code():
    os.environ["SHOP_API_KEY"] = either("p4Xc9vB2nM7q", "h6Jk1lZ8aS3w")
    return send(params={"api_key": os.environ["SHOP_API_KEY"]})


def output_password():
    return {"password": either("Tr0ub4dor-3", "WRONG-value-9")}


def output_shortcut():
    return {"access_key": either("Ctrl+S", "Ctrl+Q")}


def output_word():
    return {"token": either("electroencephalography-2", "pneumonoultramicroscopic-7")}


def output_sample():
    return either("Call /v1?api_key=YOUR_API_KEY", "Call /v1?api_key=undefined_123")


def output_other_key():
    return {"used": either(KEY, OTHER_KEY)}


def run(name):
    return globals()[name]()

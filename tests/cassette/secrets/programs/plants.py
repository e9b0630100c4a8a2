"""Takes a secret from where the case says, encodes it, and sends it in a place of the request."""

import base64
import json
import os
import tomllib
from urllib.parse import quote

import requests

URL = os.environ["URL"]


def read(name):
    with open(name, encoding="utf-8") as file:
        return file.read()


def from_login(number):
    return requests.post(f"{URL}/login/{number}").json()["data"]["token"]


def from_answer(number):
    token = requests.get(f"{URL}/plain/{number}").json()["t"]
    requests.get(URL, headers={"Authorization": f"Bearer {token}"})
    return token


def from_use(number):
    key = os.environ[f"SERVICE{number}"]
    requests.get(URL, params={"api_key": key})
    return key


SOURCES = {
    "variable": lambda number: os.environ[f"S{number}_API_KEY"],
    "env_file": lambda number: dict(line.split("=", 1) for line in read(".env").split())[f"E{number}_TOKEN"],
    "json_file": lambda number: json.loads(read("config.json"))[f"s{number}"]["api_key"],
    "toml_file": lambda number: tomllib.loads(read("settings.toml"))[f"s{number}"]["password"],
    "login": from_login,
    "answer": from_answer,
    "use": from_use,
}
ENCODINGS = {
    "plain": lambda secret: secret,
    "in_a_sentence": lambda secret: f"my key is {secret}, thanks",
    "url": lambda secret: quote(f"https://a.example/?k={secret}", safe=""),
    "json": lambda secret: json.dumps(json.dumps({"k": secret})),
    "base64": lambda secret: base64.b64encode(f"x={secret}".encode()).decode(),
    "base64_twice": lambda secret: base64.b64encode(base64.b64encode(secret.encode())).decode(),
    "hex": lambda secret: secret.encode().hex(),
}
PLACES = {
    "path": lambda text: requests.get(f"{URL}/echo/{quote(text, safe='')}/x"),
    "query": lambda text: requests.get(f"{URL}/echo", params={"q": text}),
    "header": lambda text: requests.get(f"{URL}/echo", headers={"X-Note": text}),
    "form": lambda text: requests.post(f"{URL}/echo", data={"note": text}),
    "json": lambda text: requests.post(f"{URL}/echo", json={"a": [{"note": text}]}),
    "multipart": lambda text: requests.post(f"{URL}/quiet", files={"note": ("a.txt", text)}),
    "xml": lambda text: requests.post(f"{URL}/echo", data=f"<a><b>{text}</b></a>"),
    "stream": lambda text: requests.post(f"{URL}/stream", data=text),
    "parts": lambda text: requests.post(f"{URL}/quiet", json={"a": text[:16], "b": text[16:]}),
}


def run(number, source, encoding, place):
    secret = SOURCES[source](number)
    answer = PLACES[place](ENCODINGS[encoding](secret))
    return [answer.text, requests.get(f"{URL}/data/{number}").json()]

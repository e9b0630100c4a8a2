"""Engines that are functions, and the kinds of value and error that they give."""

import contextlib
import dataclasses
import datetime
import os
import sqlite3

import pydantic
import requests


class Quota(Exception):
    def __init__(self, engine, left):
        super().__init__(f"{engine} is out of quota")
        self.left = left


@dataclasses.dataclass(frozen=True, slots=True)
class Hit:
    url: str
    seen: datetime.date


class Page(pydantic.BaseModel):
    hits: list[str]


def engine_search(engine, query, limit=3):
    if engine == "paid":
        raise Quota(engine, 0)
    name = requests.get(os.environ["URL"], params={"name": query}).json()["name"]
    hit = Hit("x", datetime.date(2026, 1, 2))
    return [{"url": f"{engine}/{name}", "tags": ("a", b"b"), "by_rank": {1: hit}}]


BY_TABLE = {"search": engine_search}


async def embed(text):
    return Page(hits=[os.environ["MODEL"]])


class Index:
    def rows(self, query):
        yield from sqlite3.connect(os.environ["DATABASE"]).execute("select 1, 'one'")


def route(query):
    with contextlib.suppress(OSError):
        requests.get(os.environ["URL"], params={"name": "quota"})
    return {"engines": os.environ["HEALTHY"].split()}

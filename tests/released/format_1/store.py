"""Engines that are not HTTP. Each needs the shop's key, so none could give its answer again at replay."""

import datetime
import decimal
import enum
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Colour(enum.Enum):
    GREEN = "green"


class Origin(NamedTuple):
    country: str
    altitude: int


@dataclass
class Tea:
    name: str
    colour: Colour
    origin: Origin


class SoldOutError(Exception):
    pass


def is_live():
    return os.environ.get("SHOP_API_KEY", "").startswith("fake-key-")


def connect():
    if not is_live():
        raise RuntimeError("a recorded function ran at replay")


def describe(name, detail=True):
    connect()
    return {
        "tea": Tea(name, Colour.GREEN, Origin("Japan", 600)),
        "scalars": [None, True, 1, 1.0, "1", float("inf")],
        "tuple": (1, "a"),
        "set": {7},
        "bytes": b"\x00\xff",
        "date": datetime.date(2024, 5, 1),
        "moment": datetime.datetime(2024, 5, 1, 8, 30, tzinfo=datetime.UTC),
        "price": decimal.Decimal("4.50"),
        "uuid": uuid.UUID(int=1),
        "path": Path("teas/sencha.txt"),
        "by_number": {1: "one"},
    }


def stock(name):
    connect()
    raise SoldOutError(f"no {name} is left")


def rows(count):
    connect()
    for number in range(count):
        yield ("row", number)


class Index:
    def __init__(self, language):
        self.language = language

    def lookup(self, tea):
        connect()
        return [self.language, tea.name]


async def ask(engine, query):
    connect()
    return f"{engine} knows {query}"


def route(query):
    return {"engine": "paid" if is_live() else "free", "query": query}

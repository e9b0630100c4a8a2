"""Functions of every shape: generators, a decorated coroutine, and a method that takes an object."""

import functools
import itertools


class Filter:
    def __init__(self, year):
        self.year = year


class Index:
    def __init__(self, top):
        self.top = top

    def search(self, only):
        return [self.top, only.year]


def logged(function):
    return functools.wraps(function)(lambda *args: function(*args))


@logged
async def decorated(text):
    return text


def breaks():
    yield 1
    raise KeyError("midway")


def endless():
    yield from itertools.count()


async def tokens():
    yield "a"
    yield "b"


async def run(query):
    items = []
    try:
        for item in breaks():
            items.append(item)
    except KeyError as error:
        items.append(str(error))
    return [
        items,
        list(itertools.islice(endless(), 2)),
        [token async for token in tokens()],
        await decorated("x"),
        Index(2).search(Filter(2020)),
    ]

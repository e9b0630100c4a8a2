"""Keeps a value in each of many places. A case fills one place, and then reads from it.

The edit lets only the first case fill it, so that the others work only after that one.
"""

import array
import asyncio
import collections.abc
import contextvars
import copy
import copyreg
import decimal
import functools
import io
import itertools
import json
import logging
import mimetypes
import os
import sqlite3
import string
import tempfile
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import requests
import sqlalchemy
import yaml
from yaml import add_representer as represent

ALWAYS_FILLS = True
PLACES = {}


class Holder:
    shared = None

    @functools.cached_property
    def notes(self):
        return []


class Slotted:
    __slots__ = ("value",)


class Plugin:
    pass


def remembering(function):
    seen = set()
    return lambda *values: seen.update(values) or function(seen)


def collect(*values, into=[]):  # noqa: B006
    into.extend(values)
    return into


@functools.cache
def registry():
    return {}


@functools.cache
def registry_of_import():
    return {}


def set_variable():
    global variable
    variable = 1


def place(name, fill, read):
    PLACES[name] = fill, read


def in_pool(function):
    return lambda: pool.submit(function).result()


def own_loop():
    """The loop that the thread keeps from one call to the next, as `run_sync` of a framework has it."""
    try:
        return asyncio.get_event_loop()
    except RuntimeError:
        asyncio.set_event_loop(asyncio.new_event_loop())
        return asyncio.get_event_loop()


def leave_task():
    own_loop().create_task(asyncio.sleep(60))
    own_loop().run_until_complete(asyncio.sleep(0))


variable = None
table = {}
renamed = {"old": None}
holder, slotted = Holder(), Slotted()
closure = remembering(len)
recent = collections.deque(maxlen=2)
order = collections.OrderedDict(a=1, b=2)
numbers, vector, flags = array.array("i", [0]), numpy.zeros(3), bytearray(1)
database = sqlite3.connect(":memory:")
database.execute("create table notes (text)")
keeper = sqlite3.connect("file:shared?mode=memory&cache=shared", uri=True)
keeper.execute("create table notes (text)")
session = requests.Session()
counter, letters, steps = itertools.count(), iter([1, 2, 3, 4, 5]), (step for step in range(9))
text = io.StringIO()
local, current, inner = threading.local(), contextvars.ContextVar("current"), contextvars.ContextVar("inner")
inner.set([])
lock, ready = threading.Lock(), threading.Event()
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
weak = weakref.WeakValueDictionary()
only_a_library_holds = types.SimpleNamespace(items=[])
string.kept_at_import = only_a_library_holds
del only_a_library_holds
registry_of_import()
decimal.getcontext()


def shared_database():
    return sqlite3.connect("file:shared?mode=memory&cache=shared", uri=True, isolation_level=None)


place("dict", lambda: table.update(a=1), lambda: bool(table))
place("class-attribute", lambda: setattr(Holder, "shared", 1), lambda: Holder.shared)
place("default-argument", lambda: collect(1), lambda: bool(collect()))
place("variable", set_variable, lambda: variable)
place("file", lambda: Path("note").touch(), lambda: Path("note").exists())
place("file-in-home", lambda: (Path.home() / "note").touch(), lambda: (Path.home() / "note").exists())
place("environment", lambda: os.environ.update(NOTE="1"), lambda: os.getenv("NOTE"))
place("key", lambda: renamed.update(new=renamed.pop("old", None)), lambda: list(renamed))
place("attribute", lambda: setattr(holder, "value", 1), lambda: getattr(holder, "value", None))
place("slot", lambda: setattr(slotted, "value", 1), lambda: getattr(slotted, "value", None))
place("function-attribute", lambda: setattr(collect, "value", 1), lambda: getattr(collect, "value", None))
place("closure", lambda: closure(1), closure)
place("subclass", lambda: type("Mine", (Plugin,), {}), lambda: bool(Plugin.__subclasses__()))
place("deque", lambda: recent.append(1), lambda: bool(recent))
place("order", lambda: order.move_to_end("a"), lambda: list(order))
place("array", lambda: numbers.__setitem__(0, 1), lambda: numbers[0])
place("numpy", lambda: vector.fill(1), lambda: vector[0])
place("bytearray", lambda: flags.__setitem__(0, 1), lambda: flags[0])
place(
    "sqlite",
    lambda: database.execute("insert into notes values (1)"),
    lambda: bool(database.execute("select * from notes").fetchall()),
)
place(
    "sqlite-shared",
    lambda: shared_database().execute("insert into notes values (1)"),
    lambda: bool(shared_database().execute("select * from notes").fetchall()),
)
place("cookie", lambda: session.cookies.set("a", "1"), lambda: session.cookies.get("a"))
place("header", lambda: session.headers.update(a="1"), lambda: session.headers.get("a"))
place("counter", lambda: next(counter), lambda: repr(counter) != "count(0)")
place("iterator", lambda: next(letters), lambda: letters.__length_hint__() < 5)
place("generator", lambda: next(steps), lambda: steps.gi_suspended)
place("text-buffer", lambda: text.write("a"), lambda: bool(text.getvalue()))
place("thread-local", lambda: setattr(local, "value", 1), lambda: getattr(local, "value", None))
place("pool-thread-local", in_pool(PLACES["thread-local"][0]), in_pool(PLACES["thread-local"][1]))
place("context", lambda: current.set(1), lambda: current.get(None))
place("pool-context", in_pool(lambda: current.set(1)), in_pool(lambda: current.get(None)))
place("context-value", lambda: inner.get().append(1), lambda: bool(inner.get()))
place("lock", lambda: lock.acquire(False), lock.locked)
place("event", ready.set, ready.is_set)
place("weak-mapping", lambda: weak.update(a=holder), lambda: "a" in weak)
place("cached-object", lambda: registry().update(a=1), lambda: bool(registry()))
place("cached-at-import", lambda: registry_of_import().update(a=1), lambda: bool(registry_of_import()))
place("cached-property", lambda: holder.notes.append(1), lambda: bool(holder.notes))
place("library-attribute", lambda: setattr(json, "note", 1), lambda: getattr(json, "note", None))
place(
    "library-class", lambda: setattr(json.JSONEncoder, "note", 1), lambda: hasattr(json.JSONEncoder, "note")
)
place(
    "held-by-library",
    lambda: string.kept_at_import.items.append(1),
    lambda: bool(string.kept_at_import.items),
)
place("library-setter", lambda: mimetypes.add_type("a/b", ".note"), lambda: mimetypes.guess_type("a.note")[0])
place(
    "library-procedure", lambda: copyreg.pickle(Slotted, lambda _: (int, ())), lambda: copy.copy(slotted) == 0
)
place(
    "library-registry",
    lambda: represent(Plugin, lambda dumper, _: dumper.represent_int(1)),
    lambda: yaml.dump(Plugin()),
)
place(
    "library-class-method",
    lambda: yaml.SafeLoader.add_constructor("tag:yaml.org,2002:int", lambda *_: "number"),
    lambda: yaml.safe_load("1"),
)
place(
    "library-listener",
    lambda: sqlalchemy.event.listen(sqlalchemy.Engine, "commit", remembering),
    lambda: sqlalchemy.event.contains(sqlalchemy.Engine, "commit", remembering),
)
place(
    "virtual-subclass",
    lambda: collections.abc.Sized.register(Plugin),
    lambda: issubclass(Plugin, collections.abc.Sized),
)
place("logger", lambda: logging.getLogger("note").setLevel(1), lambda: logging.getLogger("note").level)
place("precision", lambda: setattr(decimal.getcontext(), "prec", 3), lambda: decimal.getcontext().prec)
place("folder", lambda: os.chdir(tempfile.gettempdir()), lambda: os.path.exists("app.py"))
place(
    "thread",
    lambda: threading.Thread(target=lambda: threading.Event().wait(), name="mine").start(),
    lambda: any(each.name == "mine" for each in threading.enumerate()),
)
place("task", leave_task, lambda: bool(asyncio.all_tasks(own_loop())))
place("late-module", lambda: __import__("late").notes.append(1), lambda: bool(__import__("late").notes))


def run(name, is_first):
    print("process", os.getpid())
    fill, read = PLACES[name]
    if is_first or ALWAYS_FILLS:
        fill()
    return read()

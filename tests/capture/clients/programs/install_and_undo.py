"""Installs evalkit's patches, uses them, undoes them, and prints what it saw as JSON.

Usage: python install_and_undo.py record|replay HTTPS_URL CA_FILE FOLDER
"""

import asyncio
import functools
import http.client
import inspect
import json
import multiprocessing.util  # noqa: F401
import socket
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import curl_cffi  # noqa: F401
import dotenv  # noqa: F401
import httpx
import requests

from evalkit import capture
from evalkit.capture import session
from evalkit.capture.functions import swapping
from evalkit.capture.libraries import is_installed
from evalkit.capture.mode import RecordMode
from evalkit.capture.network import allowed
from evalkit.capture.patching import Patches
from evalkit.capture.player import Player
from evalkit.capture.recorder import Recorder
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.errors import EvalkitError
from evalkit.model import Function, Suite

MODE, URL, CA_FILE, FOLDER = sys.argv[1:]
LIBRARIES = sys.stdlib_module_names | {"requests", "urllib3", "httpx", "aiohttp", "curl_cffi", "dotenv"}


def search(query, limit=3):
    return [query, limit]


class Engines:
    __slots__ = ("search",)


engines = Engines()
engines.search = functools.partial(search, limit=1)
short_search = functools.partial(search, limit=2)
FUNCTIONS = {f"__main__.{name}": Function() for name in ("search", "short_search", "engines.search")}


def snapshot():
    """Return the identity of every function and class in the libraries, and of the swapped functions."""
    owners = {}
    for module_name, module in list(sys.modules.items()):
        if module and module_name.partition(".")[0] in LIBRARIES:
            owners[module_name] = module
            for name, value in list(vars(module).items()):
                if isinstance(value, type) and value.__module__ == module_name:
                    owners[f"{module_name}.{name}"] = value
    values = {
        "search.__code__": search.__code__,
        "search.__signature__": vars(search).get("__signature__"),
        "short_search": short_search,
        "engines.search": engines.search,
    }
    for owner_name, owner in owners.items():
        for name, value in list(vars(owner).items()):
            if callable(value):
                values[f"{owner_name}.{name}"] = value
    return owners, values


def changed_since(before):
    old_owners, old_values = before
    _, values = snapshot()
    changed = []
    for name in old_values.keys() | values.keys():
        is_watched = name in old_values or name.rpartition(".")[0] in old_owners
        if is_watched and values.get(name) is not old_values.get(name):
            changed.append(name)
    return sorted(changed)


def open_session():
    folder = Path(FOLDER)
    sandbox = folder / "worker" / "box"
    sandbox.mkdir(parents=True)
    suite = Suite("s", root=folder, goldens=folder, baseline=folder, cassettes=folder, functions=FUNCTIONS)
    if MODE == "record":
        Recorder(suite, Redactor(suite, 2, is_installed), Cassette(), sandbox, RecordMode()).activate()
    else:
        Player(suite, Redactor(suite, 2, is_installed), Cassette(), sandbox).activate()
    return suite


def trusting_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(CA_FILE)
    return context


async def fetch_with_aiohttp(context):
    async with aiohttp.ClientSession() as client, client.get(URL, ssl=context) as response:
        return response.status


def fetch_with_each_client(context, requests_session):
    clients = {
        "requests": lambda: requests_session.get(URL, verify=CA_FILE).status_code,
        "urllib": lambda: urllib.request.urlopen(URL, context=context).status,
        "httpx": lambda: httpx.get(URL, verify=context).status_code,
        "aiohttp": lambda: asyncio.run(fetch_with_aiohttp(context)),
    }
    statuses = {}
    for name, fetch in clients.items():
        try:
            statuses[name] = fetch()
        except (OSError, httpx.TransportError):
            statuses[name] = "failed"
    return statuses


def start_proxy():
    """Start a child process, and return the port of the proxy that it was given."""
    proxy_url = subprocess.check_output(["sh", "-c", "echo $https_proxy"], text=True)
    return urlsplit(proxy_url.strip()).port


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def are_functions_swapped():
    try:
        swapping.require_all_swapped(FUNCTIONS)
    except EvalkitError:
        return False
    return True


def main():
    seen = {}
    suite = open_session()
    before = snapshot()
    with Patches() as patches:
        capture.install(patches, suite, live=MODE == "record")
        seen["patched"] = changed_since(before)
        seen["signature"] = str(inspect.signature(search))
        seen["statuses_while_patched"] = fetch_with_each_client(trusting_context(), requests.Session())
        # These are made while the patches are in place, and used after they have gone.
        context = trusting_context()
        connection = http.client.HTTPSConnection(urlsplit(URL).netloc, context=trusting_context())
        listener = socket.create_server(("127.0.0.1", 0))
        proxy_port = start_proxy()
    session.active = None  # so that a patch that is still in place fails

    seen["still_patched"] = changed_since(before)
    seen["statuses"] = fetch_with_each_client(context, requests.Session())
    connection.request("GET", "/")
    seen["status_on_old_connection"] = connection.getresponse().status
    seen["results"] = [search("q"), short_search("q"), engines.search("q")]
    seen["left_over"] = {
        "proxy": not is_free(proxy_port),
        "addresses": allowed.learned.has_listeners() or allowed.learned.is_own_port(proxy_port),
        "swapped names": are_functions_swapped(),
    }
    listener.close()
    print(json.dumps(seen))


if __name__ == "__main__":
    main()

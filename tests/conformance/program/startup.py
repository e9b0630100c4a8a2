"""A program that calls its engines while it is imported, and keeps the connections for its cases."""

import asyncio

import clients
from observe import SERVERS, both_schemes

CLIENTS = clients.make()


async def _with_a_loop_of_its_own(client, url):
    seen = await client.afetch(url)
    await client.close()
    return seen


def _settings(name, base):
    url = f"{base}/json?settings={name}"
    if isinstance(CLIENTS[name], clients.AsyncClient):
        return asyncio.run(_with_a_loop_of_its_own(clients.make()[name], url))
    return CLIENTS[name].fetch(url)


SETTINGS = {(name, base): _settings(name, base) for name in CLIENTS for base in SERVERS.values()}


def run(scenario):
    """One case for all the clients, since each case here pays for an import of its own."""
    return {name: both_schemes(f"{scenario}--{name}", globals()[scenario], name) for name in CLIENTS}


def call_at_import(name, base):
    return [SETTINGS[name, base], CLIENTS[name].fetch(f"{base}/json?case=first&wait=0.05")]


def connection_from_import(name, base):
    """Runs beside `call_at_import`: the two must not read each other's answers off one inherited socket."""
    return CLIENTS[name].fetch(f"{base}/json?case=second")

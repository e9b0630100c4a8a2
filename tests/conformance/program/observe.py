"""Where the servers are, and how a case writes down what it saw."""

import asyncio
import functools
import json
import os
import ssl
from pathlib import Path

from sitecustomize import HOSTS  # noqa: F401 (never run on the real resolver)

SERVERS = {"http": os.environ["HTTP_URL"], "https": os.environ["HTTPS_URL"]}
STRANGER = os.environ["STRANGER_URL"]  # HTTPS, signed by an authority that no client trusts
CLOSED_PORT = os.environ["CLOSED_PORT"]
CA_FILE = os.environ["CA_FILE"]
PATIENT = 30  # seconds
IMPATIENT = 1  # only ever used on a server that never answers, so load cannot change the outcome


def trust():
    """Return a TLS context that trusts the HTTPS server."""
    return ssl.create_default_context(cafile=CA_FILE)


@functools.cache
def loop():
    """Return one event loop for a case's calls, as pooled connections belong to a loop."""
    return asyncio.Runner()


def closed(base):
    """Return the same URL with a port that nobody listens on."""
    return f"{base.rpartition(':')[0]}:{CLOSED_PORT}"


def name(kind):
    """Return the full name of a class."""
    return f"{kind.__module__}.{kind.__qualname__}"


def failure(error):
    """Return the exception's type, then those inside it that programs look at."""
    types = []
    while error is not None:
        types.append(name(type(error)))
        inner = [getattr(error, key, None) for key in ("reason", "os_error", "certificate_error")]
        error = next((one for one in [*inner, *error.args] if isinstance(one, BaseException)), None)
    return types


def both_schemes(case, scenario, client):
    """Run a scenario over HTTP and over HTTPS, and return and write down what it saw."""
    seen = {scheme: scenario(client, base) for scheme, base in SERVERS.items()}
    # `record` runs a case live and then replays it, so the first to write here is the live run.
    path = Path(os.environ["SEEN"], f"{case}.json")
    if not path.exists():
        path.write_text(json.dumps(seen))
    return seen

"""Start the examples' servers, run a command, and stop them: python examples/serve.py COMMAND..."""

import argparse
import asyncio
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from databases import programs
from databases.postgres import Postgres
from databases.redis_server import RedisServer
from hybrid_search.settings import CACHE_URL, DATABASE_URL
from metasearch import servers as engines
from rag_agent import stand_in


def start_http_servers(corpus: Path) -> None:
    for server in [*engines.servers(corpus), stand_in.server()]:
        threading.Thread(target=server.serve_forever, daemon=True).start()


@contextmanager
def running_databases(corpus: Path) -> Iterator[str]:
    """Run PostgreSQL with the corpus in it, and Redis. Yield PostgreSQL's password."""
    from hybrid_search.load import load  # the other examples do without its driver

    database, cache = urlsplit(DATABASE_URL), urlsplit(CACHE_URL)
    password = secrets.token_hex(12)
    with Postgres(database.port, database.username, password) as postgres, RedisServer(port=cache.port):
        asyncio.run(load(postgres.url, corpus))
        yield password


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", type=Path, default=engines.CORPUS, help="JSON Lines of id, title and text"
    )
    parser.add_argument("--databases", action="store_true", help="also start PostgreSQL and Redis")
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    env = {**os.environ, "OPENAI_API_KEY": stand_in.KEY}
    with ExitStack() as stack:
        try:
            start_http_servers(args.corpus)
            if args.databases and (missing := ", ".join(programs.missing())):
                advice = f"To record hybrid_search, install {missing}: {programs.HOW_TO_INSTALL}."
                print(advice, file=sys.stderr)
            elif args.databases:
                env["PGPASSWORD"] = stack.enter_context(running_databases(args.corpus))
        except (OSError, RuntimeError) as error:
            sys.exit(
                f"Cannot start the servers: {error}\ndocs/guides/examples.md says how to choose their ports."
            )
        return subprocess.call([args.command, *args.arguments], env=env)


if __name__ == "__main__":
    sys.exit(main())

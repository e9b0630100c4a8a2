"""Start the examples' servers, run a command, and stop them: python examples/serve.py COMMAND..."""

import argparse
import os
import subprocess
import sys
import threading
from pathlib import Path

from metasearch import servers as engines
from rag_agent import stand_in


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", type=Path, default=engines.CORPUS, help="JSON Lines of id, title and text"
    )
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    try:
        for server in [*engines.servers(args.corpus), stand_in.server()]:
            threading.Thread(target=server.serve_forever, daemon=True).start()
    except OSError as error:
        sys.exit(
            f"Cannot start the servers: {error}. METASEARCH_PORTS and RAG_AGENT_PORT choose their ports."
        )
    return subprocess.call(
        [args.command, *args.arguments], env={**os.environ, "OPENAI_API_KEY": stand_in.KEY}
    )


if __name__ == "__main__":
    sys.exit(main())

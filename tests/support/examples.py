"""A copy of the repository's examples to record and edit, with their servers on free ports."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

from support.project import REPOSITORY, Project

SUITES = ("metasearch", "rag_agent")
DEFAULT_PORTS = ("8701", "8702", "8703", "8704", "8705", "8706")


class Examples(Project):
    def record(self, suite, *flags, corpus=None):
        """What `make record` does: start the servers, record, and stop them."""
        serve = [sys.executable, "examples/serve.py", *flags, *(["--corpus", corpus] if corpus else [])]
        command = [*serve, sys.executable, "-m", "evalkit", "record", suite]
        done = subprocess.run(command, cwd=self.root, capture_output=True, encoding="utf-8", timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr


def copy_examples(root, monkeypatch, suites=SUITES):
    """The programs, goldens and settings, without cassettes or baselines."""
    for folder in ("examples", *(f"goldens/{suite}" for suite in suites)):
        leave = shutil.ignore_patterns("__pycache__", "baseline.json")
        shutil.copytree(REPOSITORY / folder, root / folder, ignore=leave)

    with ExitStack() as held:  # all at once, so that they differ
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in DEFAULT_PORTS]
        ports = [str(probe.getsockname()[1]) for probe in probes]
    monkeypatch.setenv("METASEARCH_PORTS", ",".join(ports[:3]))
    monkeypatch.setenv("RAG_AGENT_PORT", ports[3])
    monkeypatch.setenv("HYBRID_SEARCH_DATABASE_URL", f"postgresql://search@127.0.0.1:{ports[4]}/postgres")
    monkeypatch.setenv("HYBRID_SEARCH_CACHE_URL", f"redis://127.0.0.1:{ports[5]}")
    for name in [name for name in os.environ if re.match("OPENAI_|RAG_AGENT_(URL|MODEL)", name)]:
        monkeypatch.delenv(name)

    tables = re.split(r"(?m)^(?=\[)", (REPOSITORY / "evalkit.toml").read_text(encoding="utf-8"))
    settings = "".join(table for table in tables if table.startswith(tuple(f"[suites.{s}" for s in suites)))
    free = dict(zip(DEFAULT_PORTS, ports, strict=True))
    examples = Examples(root)
    examples.write("evalkit.toml", re.sub("|".join(free), lambda port: free[port[0]], settings))
    return examples

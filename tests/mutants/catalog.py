"""The programs that are edited. To add one, put its file in programs/ and its entry here.

Keep every race and time-out some tenths of a second from its rivals, and bound every loop.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from mutants import databases, engines
from mutants.engines import FAST, MEDIUM, REPOSITORY, SLOW, STUCK

FOLDER = Path(__file__).with_name("programs")


class Program(NamedTuple):
    name: str
    files: dict  # path in the project → the file to copy there
    edited: tuple  # paths in the project
    engines: dict  # name → a function that makes it. The program finds its address in NAME_URL
    inputs: tuple  # one case for each. They are recorded at once, so an engine with state allows only one
    target: str = ""  # without one, the first edited file is a command
    route: str = ""  # for a target that is a FastAPI application
    view: str = ""
    variables: dict = {}  # noqa: RUF012 - values may name an engine's server, as in "{web.port}"
    drawn_headers: tuple = ()  # those that it picks by chance, so that no two live runs agree on them
    has_races: bool = False
    functions: tuple = ()  # lines of that setting. Edits inside those are stale by design, so none is made

    @property
    def needs_databases(self):
        return databases.postgres in self.engines.values()

    def environment(self, servers):
        """Return the variables that the program needs to use these servers."""
        addresses = {f"{name.upper()}_URL": server.url for name, server in servers.items()}
        return addresses | {name: value.format(**servers) for name, value in self.variables.items()}


def small(name, query, uses, *, libraries=(), **more):
    """Return the entry of programs/NAME.py, whose target is `run`."""
    files = {f"{module}.py": FOLDER / f"{module}.py" for module in (name, *libraries)}
    return Program(name, files, (f"{name}.py",), uses, (query,), **{"target": f"{name}:run", **more})


def example(name, edited, uses, inputs, **more):
    """Return the entry of examples/NAME."""
    paths = [path for path in (REPOSITORY / "examples" / name).iterdir() if path.is_file()]
    files = {f"{name}/{path.name}": path for path in paths}
    return Program(name, files, tuple(f"{name}/{file}" for file in edited), uses, inputs, **more)


def search(latency, step=1):
    return partial(engines.search, latency, step)


_PROGRAMS = [
    example(
        "metasearch",
        ["pipeline.py", "engines.py"],
        {
            "stems": partial(engines.metasearch, MEDIUM, 0, "/search"),
            "titles": partial(engines.metasearch, SLOW, 1, "/query"),
            "grams": partial(engines.metasearch, FAST, 2, "/feed"),
        },
        ("remove rust from cast iron", "冲泡绿茶的水温"),  # `grams` fails once on the first
        target="metasearch.pipeline:search",
        variables={"METASEARCH_PORTS": "{stems.port},{titles.port},{grams.port}"},
        has_races=True,
    ),
    example(
        "rag_agent",
        ["agent.py", "handbook.py"],
        {"model": engines.stand_in},
        ("How much does a day pass cost?",),
        target="rag_agent.agent:answer",
        variables={
            "RAG_AGENT_URL": "{model.url}/v1",
            "OPENAI_API_KEY": engines.example_module("rag_agent.stand_in").KEY,
        },
    ),
    example(
        "hybrid_search",
        ["app.py", "ranking.py", "embedding.py"],
        {"db": databases.postgres, "cache": databases.cache},
        ("Water temperature for green tea",),
        target="hybrid_search.app:app",
        route="GET /search?q={input}&limit=20",
        variables={
            "HYBRID_SEARCH_DATABASE_URL": f"postgresql://{databases.USER}@127.0.0.1:{{db.port}}/postgres",
            "HYBRID_SEARCH_CACHE_URL": "{cache.url}",
            "PGPASSWORD": databases.PASSWORD,
        },
        functions=('"hybrid_search.documents.fetch_documents" = {batch = "ids"}',),
    ),
    small(
        "deadline",
        "rank fusion",
        {"web": search(SLOW), "news": search(FAST, 2), "archive": search(STUCK, 3)},
        has_races=True,
    ),
    small(
        "browsers",
        "rank fusion",
        {"web": search(MEDIUM), "news": search(FAST, 2), "blogs": search(FAST, 3)},
        libraries=["browser_profiles"],
        drawn_headers=("accept", "sec-ch-ua", "sec-ch-ua-platform", "upgrade-insecure-requests"),
        has_races=True,
    ),
    small(
        "bare_threads",
        "rank fusion",
        {"books": search(1.4), "web": search(FAST, 2), "news": search(0.7, 3)},
        has_races=True,
    ),
    small("gather", "rank fusion", {"web": search(MEDIUM), "archive": search(STUCK, 2)}, has_races=True),
    small("hedge", "rank fusion", {"primary": search(SLOW * 2), "mirror": search(MEDIUM, 2)}, has_races=True),
    small(
        "auth",
        "kettle",
        {"shop": engines.shop, "reranker": engines.reranker},
        variables={"SHOP_API_KEY": engines.SHOP_KEY, "RERANKER_API_KEY": engines.RERANKER_KEY},
    ),
    small("caches", "Tea or tea or", {"web": search(FAST)}),
    small("file_cache", "Tea or tea", {"web": search(FAST)}),
    small("sqlite_store", "Tea or tea", {"web": search(FAST)}),
    small("indexer", "tea", {"store": engines.store}),
    small("sampler", "What is the capital of Norway?", {"model": engines.model}),
    small("retries", "rank fusion", {"flaky": engines.flaky, "backup": search(FAST, 2)}),
    small("fusion", "rank fusion", {"web": search(FAST), "news": search(FAST, 2)}),
    small("digest", "rank fusion", {"web": search(MEDIUM)}, view="digest:view"),
    small(
        "look_ups",
        "rank fusion",
        {"web": search(FAST)},
        libraries=["catalogue"],
        functions=('"catalogue.candidates" = {}', '"catalogue.rows" = {batch = "ids"}'),
    ),
    small("command", "tea", {"store": engines.store, "web": search(FAST)}, target=""),
]
PROGRAMS = {program.name: program for program in _PROGRAMS}

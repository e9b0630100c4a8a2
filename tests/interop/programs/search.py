"""A search pipeline with the functions that a replay_eval script records."""

import os
from concurrent.futures import ThreadPoolExecutor

from route import route_query


def engine_search(query, engine, n=5):
    raise RuntimeError("live")


def _strip_for_agent(output):
    return [result["url"] for result in output["results"]]


def run(query, mode, depth, max_results, timeout):
    def ask(engine):
        return engine_search(query, engine) or engine_search(query + "?", engine)

    decision = route_query(query)
    usable = [name for name in decision["engines"] if os.environ.get(name.upper() + "_API_KEY")]
    results = []
    for answer in ThreadPoolExecutor().map(ask, usable):
        results += answer
    return {"results": results[:max_results], "decision": decision}

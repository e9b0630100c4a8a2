"""A pipeline that takes its engines by name and from a table, and edits their results in place."""

import asyncio

from engines import BY_TABLE, Index, Quota, embed, route


def run(query):
    decision = route(query)
    results = []
    for engine in decision["engines"]:
        try:
            hits = BY_TABLE["search"](engine, query=query)
            hits[0]["url"] += "!"
            results += hits
        except Quota as error:
            decision["error"] = [str(error), error.left]
    return {
        "results": results,
        "decision": decision,
        "kinds": [type(results[0]["tags"]).__name__, type(results[0]["by_rank"][1].seen).__name__],
        "page": asyncio.run(embed(query)),
        "rows": list(Index().rows(query)),
    }

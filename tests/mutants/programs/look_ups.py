"""Gets ids from a recorded function, ranks them, and fetches the rows of the best in one batch."""

from catalogue import candidates, rows


def run(query):
    ids = candidates(query, 6)
    best = sorted(ids, key=lambda key: key % 10, reverse=True)[:4]
    found = rows(best)
    prices = {row["id"]: row["price"] for row in found}
    return {"rows": found, "results": [[key, prices[key]] for key in best]}

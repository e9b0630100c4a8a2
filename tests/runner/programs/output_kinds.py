"""Returns outputs that JSON cannot hold as they are, by name."""

REVERSE = False
INDEX = "id"


def run(name):
    kind, _, depth = name.partition("-")
    if kind == "deep":
        output = int(REVERSE)
        for _ in range(int(depth)):
            output = {"a": output}
        return output
    if kind == "circle":
        output = {"hits": []}
        output["hits"] += [output, output]
        return output
    return map(str.upper, "ab")


def tables(name):
    import pandas

    hits = pandas.DataFrame({"id": ["a", "b"], "link": ["u1", "u2"], "score": [3, 1]})
    if name == "series":
        return hits.set_index("id").score.sort_values(ascending=REVERSE)
    if name == "indexed":
        return hits.set_index(INDEX)
    return hits


def view(output):
    return list(output)

"""The floor of `tune`: fuses the engines' parsed answers at each point of the grid. grid.py [--record]"""

import itertools
import json
import pickle
import sys
import tomllib
from pathlib import Path

sys.path.insert(0, ".")
from metasearch import pipeline

STORE = Path("rankings.pickle")

if "--record" in sys.argv:
    lines = Path("goldens/cranfield/cases.jsonl").read_bytes().splitlines()
    queries = [case["input"] for case in map(json.loads, lines)]
    asked = [{engine: pipeline.ask(engine, query) for engine in pipeline.route(query)} for query in queries]
    STORE.write_bytes(pickle.dumps(asked))
else:
    asked = pickle.loads(STORE.read_bytes())
    grid = tomllib.loads(Path("evalkit.toml").read_text())["suites"]["cranfield"]["tune"]
    for titles, grams, pipeline.RANK_OFFSET in itertools.product(*grid.values()):
        pipeline.WEIGHTS.update(titles=titles, grams=grams)
        for rankings in asked:
            pipeline.fuse(rankings)

"""Mistakes in a suite's tables of variants, scorers and functions."""

import pytest

from evalkit import record
from evalkit.errors import EvalkitError

MISTAKES = {
    "variants": {
        'small.llm.MODEL = "x"': "with the quotes",
        'Default = {"$K" = 1}': "'default' is taken",
        '"../x" = {"$K" = 1}': "cannot name a variant's folder",
        '2 = {"$K" = 1}': "Start with a letter",
        "small = {}": "overrides nothing",
        'small = {"$K" = [1]}': "must be text or a number",
    },
    "scorers": {
        'ndcg = "a:b"': "evalkit.toml:4: .*there is a metric 'ndcg' already",
        'Cost = "a:b"': "evalkit.toml:4: .*there is a metric 'Cost' already",
        '"a b" = "a:b"': "evalkit.toml:4: .*cannot name a metric",
        'tone = "checks"': "evalkit.toml:4: .*must be module:function",
        'tone = {function = "a:b", better = "less"}': "evalkit.toml:4: .*better must be",
    },
    "functions": {
        '"app.run" = {cache = true, pin = true}': "has both cache and pin",
        '"app.run" = {batch = "query", pin = true}': "has both batch and pin",
        '"app.run" = {batch = "ids"}': r"`batch` is 'ids', but app.run takes \(query\)",
    },
}


@pytest.mark.parametrize(("table", "line"), [(table, line) for table in MISTAKES for line in MISTAKES[table]])
def test_a_mistake_is_refused_with_its_cause(project, table, line):
    project.pipeline("def run(query): ...", settings=f"[suites.s.{table}]\n{line}")
    with pytest.raises(EvalkitError, match=MISTAKES[table][line]):
        record(root=project.root)

"""An assert of promptfoo's holds for the same outputs here, or is refused by its name."""

import csv
import json
import random
import re
import shutil
import subprocess
import warnings

import pytest

import evalkit
from evalkit.errors import InvalidValue
from evalkit.project.formats import js_regex, promptfoo

# A cell, outputs for which promptfoo passes it, and outputs for which it does not.
MEANINGS = [
    ("Paris (FR)", ["Paris (FR)"], ["paris (fr)", "Paris (FR)\n", "It is Paris (FR)"]),
    ("Note: 1.5", ["Note: 1.5"], ["Note: 105"]),
    ("not-equals:a", ["a ", "b"], ["a"]),
    ("contains: Paris", ["(Paris)"], ["paris"]),
    ("not-icontains:Rome", ["Paris"], ["ROME"]),
    ("starts-with:Yes", ["Yes, it is"], [" Yes", "No. Yes"]),
    ('contains-all:[a, "1,000"', ["1,000 [a"], ["[a 1 000"]),
    ("not-contains-any:a,b", ["c"], ["b"]),
    ("icontains-any:C++, É", ["c++", "é"], ["cc"]),
    ("icontains-all:a,b", ["B\nA"], ["A"]),
    ("not-icontains-all:a,b", ["A"], ["B A"]),
    (r"regex:^(?<n>\d+)$", ["12"], ["12\n", "١٢"]),
    (r"regex:a\sb.c", ["a\xa0b c"], ["a b\rc"]),
    ("is-json", ["[1]"], ["[1"]),
]


def test_each_assert_keeps_its_meaning(project):
    rows, outputs, passes = [["id", "q", "__expected"]], {}, {}
    for cell, passing, failing in MEANINGS:
        for output in passing + failing:
            name = f"{cell} {output!a}"
            rows.append([name, "q", cell])
            outputs[name], passes[name] = output, output in passing
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("outputs.json", json.dumps(outputs))
    with project.write("goldens/s/cases.csv", "").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    results = evalkit.replay(root=project.root).cases
    assert {case.id: case.result.metrics["score"] == 1 for case in results} == passes


def convert(cell, similarity=None):
    return promptfoo.to_assert(promptfoo.parse_cell(cell), {"city": "Oslo"}, similarity)


def test_asserts_that_a_model_decides():
    assert convert("grade: Names {{city}}") == convert("llm-rubric:Names Oslo") == "judge:Names Oslo"
    assert convert("similar:a", 0.8) == convert("similar(0.9):a", 0.9) == "similar:a"


@pytest.mark.parametrize(
    "cell",
    [
        *("javascript:output.length < 9", "fn:true", "python:len(output)", "file://check.py", "is-refusal"),
        *("latency(100)", "cost(0.1)", "levenshtein(5):a", "factuality:a", "contains-json", "is-json:{}"),
        *("similar(0.9):a", "llm-rubric(0.9):a", "contains:", "contains-any:a,,b", "contains:{{other}}"),
        *("contains:{{city | upper}}", "equals:file://a.txt", "regex:(?i)a", r"regex:\Aa", r"regex:\p{L}"),
        *("regex:a{,2}", "regex:a++", "regex:[^]", r"regex:(a)?\1", "regex:(?<=a+)b", r"regex:[^\S\n]"),
    ],
)
def test_an_assert_with_no_equal_is_refused_by_its_name(cell):
    with pytest.raises(InvalidValue, match=f"promptfoo's `{re.match('[a-z-]+', cell)[0]}`"):
        convert(cell, similarity=0.8)


SEARCH_IN_NODE = """
const [patterns, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
const results = (regex) => texts.map((text) => regex.test(text));
const search = (pattern) => { try { return results(RegExp(pattern)) } catch { return null } };
console.log(JSON.stringify(patterns.map(search)));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_patterns_match_as_in_javascript():
    draw = random.Random(0)
    longer = r"\d \D \w \W \s \S \b \B \n \. \\ \x61 [^ (?: (?! (?<= {2}"
    pieces = [*"aé1 .^$*+?|()[]-{},", *longer.split()]
    texts = ["".join(draw.choices("aé1٣ \n\r\xa0\x85.-[{,", k=draw.randrange(4))) for _ in range(60)]
    rewritten = {}
    for _ in range(3000):
        pattern = "".join(draw.choices(pieces, k=draw.randint(1, 6)))
        try:
            rewritten[pattern] = js_regex.to_python(pattern)
        except InvalidValue:
            continue
    given = json.dumps([list(rewritten), texts])
    answers = json.loads(subprocess.check_output(["node", "-e", SEARCH_IN_NODE], input=given, text=True))
    assert len(answers) > 500
    with warnings.catch_warnings(action="ignore"):
        for (pattern, ours), theirs in zip(rewritten.items(), answers, strict=True):
            assert theirs is None or [bool(re.search(ours, text)) for text in texts] == theirs, pattern

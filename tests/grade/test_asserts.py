import re
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.server import Server

from evalkit.grade.asserts import regex
from evalkit.grade.asserts.operators import OPERATOR_CLASSES
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.model import Case, Suite
from evalkit.project.assert_names import OPERATORS

CHECKS = Path(__file__).parent / "programs" / "checks.py"
HITS = {"hits": [{"score": 0.9, "tags": ["a", 1]}, {"score": 0.4, "tags": []}], "ok": True, "a b": "x y"}
SCHEMA = 'json-schema:{"type": "object", "required": ["ok"], "properties": {"ok": {"type": "boolean"}}}'


def suite_at(root, **settings):
    return Suite("s", root, root, root / "baseline.json", root, **settings)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("asserts")
    (root / "src").mkdir()
    shutil.copy(CHECKS, root / "src")
    (root / "list.json").write_text('{"type": "array"}')
    return root


@pytest.fixture(scope="module")
def apply(root):
    asserts = Asserts(suite_at(root, python_path=("src",)))
    return lambda text, output: asserts.check(Case("c", input="Q", asserts=(text,)), output)[0]


@pytest.mark.parametrize(
    ("text", "holds_for", "fails_for"),
    [
        ("equals: a b ", ["a b", "\na b\n"], ["a  b", "A b"]),
        ("equals:", ["", " \n"], ["a"]),
        ("equals:42", [42], [42.0]),
        ('equals:{"a": "中"}', [{"a": "中"}], [{"a": "文"}]),
        ("contains:a:b", ["xa:bx"], ["a", "A:B"]),
        ("contains: b", ["a b"], ["ab"]),
        ("icontains:HÒA", ["hòa tan"], ["hoa"]),
        ("starts-with:Yes", ["Yes.", "\nYes"], ["yes", "So, Yes"]),
        ("contains-any:a, b", ["xbx"], ["x"]),
        ('contains-all:["a, b", "c"]', ["c a, b"], ["a b c", "a, b"]),
        (r"regex:(?i)\borigin\b", ["The ORIGIN."], ["original"]),
        ("regex:(ab)+$", ["xabab"], ["aba"]),
        ("is-json", [" [1] ", "null", {"a": 1}], ["", "{'a': 1}", "NaN", "1 2", [float("inf")]]),
        ("contains-json", ['so {x} {"a": 1}!', "[]", "x" * 3000 + "[1]"], ["1", '{"a": }', "[a](b)"]),
        (
            "is-sql-ish",
            ["SELECT a\nFROM\tb", "( (select 1));", "with x as (select 1 from y) z", "insert t values(1)"],
            ["", "select 1", "selected from a menu", "Please select a from b", "select fromage now"],
        ),
        (SCHEMA, [HITS, '{"ok": false}'], [{"ok": 1}, {}, "prose"]),
        ("json-schema:list.json", [[]], [{}]),
        ("json-path:hits[0].score >= 0.9", [HITS], [{"hits": [{"score": 0}]}]),
        ("json-path:$.hits[*].score>0.3", [HITS], [{"hits": [{"score": 0.1}, {"score": 0}]}]),
        ("json-path:hits.-1.tags.length == 0", [HITS], [{"hits": [{"tags": [1]}]}]),
        ("json-path:hits.0.tags contains 1", [HITS], [{"hits": [{"tags": [True, "1"]}]}]),
        ("json-path:ok == true", [HITS, '{"ok": true}'], [{"ok": 1}, {"ok": "true"}]),
        ("json-path:ok != False", [HITS], [{"ok": False}]),
        ("json-path:ok == True", [HITS], [{"ok": "True"}]),
        ("json-path:ok != None", [HITS], [{"ok": None}]),
        ('json-path:$ == "a and b > c"', ['"a and b > c"'], [1]),
        ('json-path:["a b"] != x z', [HITS], [{"a b": "x z"}]),
        ("json-path:$ == [1.0]", [[1]], [[True]]),
        ("json-path:error", [{"error": None}], [HITS]),
        ("python:checks:short", ["abc", [1]], ["abcdef"]),
        ("python:checks:echoes", ["Q!"], ["A"]),
        ("python:checks:optional", ["abc"], ["ab"]),
        ("python:checks:states", ["yes"], ["no"]),
        ("python:checks:later", ["x"], []),
    ],
)
def test_each_operator_and_its_negation(apply, text, holds_for, fails_for):
    for outputs, holds in ((holds_for, True), (fails_for, False)):
        for output in outputs:
            assert apply(text, output).passed is holds, output
            assert apply(f"not-{text}", output).passed is not holds, output


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("contians:a", "contains'?"),
        ("", "unknown operator"),
        ("contains", "needs an argument"),
        ("contains:", "needs an argument"),
        ("equals", "needs an argument"),
        ("regex:", "needs an argument"),
        ("regex:(", "not a valid pattern"),
        (r"regex:\p{L}", "not a valid pattern"),
        ("regex:a{99999999999999999999}", "not a valid pattern"),
        ('is-json:{"type": "array"}', "takes no argument"),
        ("contains-any:a,,b", "empty"),
        ("contains-all:[]", "empty"),
        ("contains-all:[a, b]", "JSON list"),
        ('json-schema:{"type": "objet"}', "not a valid schema"),
        ("json-schema:{", "not JSON"),
        ("json-schema:absent.json", "cannot read"),
        ('json-schema:{"$ref": "#"}', "RecursionError"),
        ("json-path:ok = true", "expected a path, then"),
        ("json-path:ok === true", "expected a path, then"),
        ("json-path:ok != error and n > 0", "not one JSON value"),
        ("json-path:ok != 'a' or 'b'", "not one JSON value"),
        ("json-path:ok != ['a']", "not one JSON value"),
        ('json-path:ok != "a', "not one JSON value"),
        ("json-path:== 1", "expected a path such as"),
        ("json-path:okay == true", "nothing at that path"),
        ("json-path:hits[*].tags[2] == a", "nothing at that path"),
        ("json-path:ok > 0", "cannot test whether"),
        ("python:lambda x: True", "module:function"),
        ("python:nowhere:f", "cannot import"),
        ("python:checks:wordy", "returned str"),
        ("python:checks:forgets", "returned NoneType"),
        ("python:checks:raises", "ZeroDivisionError"),
        ("python:checks:exits", "SystemExit"),
        ("python:checks:dies", "crashed"),
    ],
)
def test_a_broken_assert_fails_and_says_why_under_not_too(apply, text, why):
    for check in apply(text, HITS), apply(f"not-{text}", HITS):
        assert not check.passed
        assert why in check.why


@pytest.mark.parametrize("text", ["json-path:hits[*].score > 0.5", "json-path:hits[*].tags[0]"])
def test_a_star_means_every_item_and_under_not_none(apply, text):
    assert not apply(text, HITS).passed
    assert not apply(f"not-{text}", HITS).passed
    assert apply(f"not-{text}", {"hits": [{"score": 0}, {"score": 0}]}).passed


def test_every_operator_that_a_case_may_name_is_implemented():
    assert sorted(OPERATOR_CLASSES) == sorted(OPERATORS)


def test_a_failure_says_what_was_found(apply):
    assert apply("contains-all:a,b,c", "b").why == "lacks 'a', 'c'"
    assert apply("json-path:hits[*].score > 0.5", HITS).why == "found 0.4"
    assert apply(SCHEMA, {"ok": 1}).why == "$.ok: 1 is not of type 'boolean'"
    assert apply("python:checks:explained", "").why == "too vague"
    assert apply("python:checks:states", "no").why == "it said no"


def test_a_function_cannot_change_the_output(apply):
    output = [1]
    assert apply("python:checks:spoils", output).passed
    assert output == [1]


def test_what_never_ends_is_stopped_on_any_thread(root, monkeypatch):
    monkeypatch.setattr(regex, "TIME_LIMIT", 0.1)
    endless = (
        "regex:(a+)+$",
        "not-regex:(?x)(a+) +$",
        "regex:a*a*a*a*a*a*a*a*a*a*b",
        "regex:" + "a?" * 60 + "a" * 60 + "b",
        "regex:" + "a{0,9}" * 12 + "b",
        'not-json-schema:{"pattern": "(a+)+$"}',
        "python:checks:hangs",
    )
    asserts = Asserts(suite_at(root, python_path=("src",), timeout=0.1))
    with ThreadPoolExecutor() as pool:
        checks = pool.submit(asserts.check, Case("c", asserts=endless), f'"{"a" * 60}!"').result()
    assert len(checks) == len(endless)
    assert {(check.passed, check.why) for check in checks} == {(False, "ran for more than 0.1 s")}


def test_a_remote_reference_is_never_fetched(apply):
    with Server({"*": lambda request: {}}) as server:
        check = apply(f'json-schema:{{"$ref": "{server.url}/schema.json"}}', {})
    assert not check.passed
    assert "nothing is fetched" in check.why
    assert server.requests == []


PIECES = [*"ab.|()*+?^$", r"\w", r"\b", r"\s", r"\1", "(?i)", "[^a]", "{2}", "(a|b)", "(?=a)", "İ"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), st.text("abiİ \n\x1c\u0301"))
@example("[[:alpha:]]", "b")
@example("(?:ab){e<=1}", "aa")
@example(r"^\w+$", "e\u0301")
def test_a_pattern_means_what_it_means_to_python(apply, pattern, text):
    try:
        with warnings.catch_warnings(action="ignore"):
            found = re.search(pattern, text) is not None
    except re.error:
        found = False
    assert apply(f"regex:{pattern}", text).passed is found


@given(st.sampled_from(["json-path", "contains-all", "regex"]), st.text("a0$.[]*\"'\\ =<!,-{}", max_size=12))
def test_no_argument_raises_or_passes_both_ways(apply, op, argument):
    assert not (apply(f"{op}:{argument}", HITS).passed and apply(f"not-{op}:{argument}", HITS).passed)

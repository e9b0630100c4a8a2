"""One parser serves the settings that name a path, `ignore_request` and the `json-path` assert."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import json_paths
from evalkit.json_paths import ABSENT


@pytest.mark.parametrize(
    ("path", "value", "left"),
    [
        ("t", {"t": 1, "a": {"t": 2}}, {"a": {"t": 2}}),
        ("a.*.t", {"a": [{"t": 1, "u": 2}, 3]}, {"a": [{"u": 2}, 3]}),
        ("a[*].t", {"a": [{"t": 1, "u": 2}, 3]}, {"a": [{"u": 2}, 3]}),
        ("*.t", {"a": {"t": 1}, "t": 2}, {"a": {}, "t": 2}),
        ("a.*", {"a": [1, 2]}, {"a": []}),
        ("a.0", {"a": [1, 2]}, {"a": [None, 2]}),
        ("a[-1]", {"a": [1, 2]}, {"a": [1, None]}),
        ("a.2", {"a": [1, 2]}, {"a": [1, 2]}),
        ("a.b", {"a.b": 1, "a": {"b": 2}}, {"a": {}}),
        ("filter[0]", {"filter[0]": 1}, {}),
        ("$", {"$": 1, "a": 2}, {"a": 2}),
        (".$ref", {"": {"$ref": 1}, "$ref": 2}, {"": {}, "$ref": 2}),
        ("$ref", {"$ref": 1, "ref": 2}, {"ref": 2}),
        ('["*"]', {"*": 1, "a": 2}, {"a": 2}),
        ("x-*", {"x-id": 1}, {"x-id": 1}),
    ],
)
def test_ignore_drops_from_the_top_and_leaves_the_value_unchanged(path, value, left):
    original = deepcopy(value)
    assert json_paths.without(value, path) == left
    assert value == original


@pytest.mark.parametrize(
    ("path", "value", "location", "target"),
    [
        ("a.0.b", {"a": [{"b": 1}]}, ("a", 0, "b"), 1),
        ("$.a[0].b", {"a": [{"b": 1}]}, ("a", 0, "b"), 1),
        ("a.b", {"a": {"b": 1}, "a.b": 2}, ("a.b",), 2),
        ("a.b.c", {"a": {}, "a.b": {"c": None}}, ("a.b", "c"), None),
        ("a[0]", {"a": [1], "a[0]": 2}, ("a[0]",), 2),
        ("a.b", {"a": "text"}, (), None),
        ("a.*", {"a": [1]}, (), None),
    ],
)
def test_results_and_key_find_one_value(path, value, location, target):
    assert json_paths.find(value, path) == (location, target)


@pytest.mark.parametrize(
    ("path", "at_any_depth", "value", "left"),
    [
        (("t",), True, {"t": 1, "a": [{"t": 2}]}, {"a": [{}]}),
        (("t",), False, {"t": 1, "a": [{"t": 2}]}, {"a": [{"t": 2}]}),
        (("x-*",), True, {"x-id": 1, "y": 2}, {"y": 2}),
        (("a", "*", "t"), False, {"a": [{"t": 1}], "t": 2}, {"a": [{}], "t": 2}),
        (("a", "0"), False, {"a": [1]}, {"a": [1]}),
        (("filter[0]",), True, {"filter[0]": 1}, {}),
    ],
)
def test_ignore_request_deletes_keys_by_pattern(path, at_any_depth, value, left):
    json_paths.delete_matching(value, path, at_any_depth=at_any_depth)
    assert value == left


@pytest.mark.parametrize(
    ("text", "values", "rest"),
    [
        ("hits[0].n >= 1", [1], " >= 1"),
        ("$.hits[*].n", [1, ABSENT], ""),
        ("hits.-1", [{}], ""),
        ("hits[2]", [ABSENT], ""),
        ("hits.length==2", [2], "==2"),
        ('["a b"].length', [3], ""),
        ("['*']", [0], ""),
    ],
)
def test_the_assert_selects_every_value(text, values, rest):
    path, unread = json_paths.read_path(text)
    assert json_paths.select({"hits": [{"n": 1}, {}], "a b": "xyz", "*": 0}, path) == values
    assert unread == rest


KEYS = ["a", "b", "0"]
DOCUMENTS = st.recursive(
    st.integers(0, 9),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(KEYS), children),
    max_leaves=10,
)
PATHS = st.lists(st.sampled_from([*KEYS, "1", "-1", "*"]), min_size=1, max_size=3)


def with_brackets(steps, quote_names):
    text = "$"
    for step in steps:
        if not step.isalpha():
            text += f"[{step}]"
        elif quote_names:
            text += f"[{json.dumps(step)}]"
        else:
            text += f".{step}"
    return text


def after_deleting(document, text):
    document = deepcopy(document)
    for path in json_paths.meanings(text):
        json_paths.delete_matching(document, path)
    return document


@given(DOCUMENTS, PATHS, st.booleans())
def test_both_spellings_agree(document, steps, quote_names):
    dotted = ".".join(steps)
    bracketed = with_brackets(steps, quote_names)
    assert json_paths.read_path(bracketed) == json_paths.read_path(dotted) == (tuple(steps), "")
    assert json_paths.without(document, bracketed) == json_paths.without(document, dotted)
    assert json_paths.find(document, bracketed) == json_paths.find(document, dotted)
    assert after_deleting(document, bracketed) == after_deleting(document, dotted)

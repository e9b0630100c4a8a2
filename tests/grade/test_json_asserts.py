"""A path or a schema is understood as its author means it, or refused."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.graded import give, suite_of

from evalkit.grade.asserts import json_schema
from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.json_paths import read_path
from evalkit.model import Case

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
NEEDS_B = {"dependencies": {"a": ["b"]}}
QUESTION = {"content": "Hello"}
SEARCH = {"content": None, "tool_calls": [{"name": "search"}]}
DELETE = {"content": None, "tool_calls": [{"name": "delete"}]}


def apply(text, output):
    return Asserts(suite_of()).check(Case("c", asserts=(text,)), output)[0]


@pytest.mark.parametrize(
    "path", [r"$['\u00e9']", r'$["\u00e9"]', "@.a", "@['a']", r"['it\'s \"']", "@id", "dc:title", "['a(b)']"]
)
def test_a_path_finds_what_jsonpath_would(path):
    output = dict.fromkeys(["é", "a", "it's \"", "@id", "dc:title", "a(b)"], 1)
    assert apply(f"json-path:{path} == 1", output).passed
    assert apply(f"not-json-path:{path}", output).why == "found 1"
    assert apply(f"not-json-path:{path}", {}).passed


@settings(derandomize=True, deadline=None)
@given(st.text("a'\"\\é\n😀[].", max_size=6))
def test_any_key_can_be_written_in_either_quotes(key):
    single = json.dumps(key)[1:-1].replace('\\"', '"').replace("'", "\\'")
    assert read_path(f"$['{single}']") == read_path(f"$[{json.dumps(key)}]") == ((key,), "")


@pytest.mark.parametrize(
    "path",
    [
        *("$..b", "a..b", "a[?(@.b)]", "a[?@.b]", "a[0:1]", "a[0,1]", "$['a','c']", "a[b]", r"['\x61']"),
        *("a.0:1", "a.0,1", "a.length()", "a.**", "a*", "/a/0", "a|c", "a.#", "a?.b", r"\u0061", "$.$"),
        *("a.b", "a[0].b == $.c", r"c == '\u00e9'"),
    ],
)
def test_other_syntax_never_passes_by_matching_nothing(path):
    check = apply(f"not-json-path:{path}", {"a": [{"b": 1}], "c": "é"})
    assert not check.passed
    assert not check.why.startswith("found")


def test_a_quoted_key_is_neither_a_position_nor_a_length():
    assert apply("not-json-path:['length']", [1]).passed
    assert apply("not-json-path:['0']", [1]).passed


@pytest.mark.parametrize(
    ("messages", "all_search", "none_delete"),
    [
        ([QUESTION, SEARCH], True, True),
        ([{"tool_calls": None}, SEARCH, {"tool_calls": []}], True, True),
        ([QUESTION, SEARCH, DELETE], False, False),
        ([SEARCH, {"tool_calls": [{}]}], False, True),
        ([QUESTION, {"tool_calls": None}], False, True),
        ([QUESTION, {"tool_calls": []}], False, True),
        ([QUESTION], False, False),
        ([], False, False),
    ],
)
def test_only_some_items_have_the_inner_list(messages, all_search, none_delete):
    output = {"messages": messages}
    assert apply("json-path:messages[*].tool_calls[*].name == search", output).passed == all_search
    assert apply("not-json-path:messages[*].tool_calls[*].name == delete", output).passed == none_delete


@pytest.mark.parametrize(
    "path", ["mesages[*].tool_calls[*].name", "*.*.tools[*].name", "*.*.tool_calls[*].nam"]
)
def test_a_mistyped_path_does_not_pass_under_not(path):
    output = {"messages": [QUESTION, SEARCH, {"tool_calls": []}]}
    assert "nothing at that path" in apply(f"not-json-path:{path} == delete", output).why


def test_null_and_an_empty_list_hold_nothing_forbidden():
    assert apply("not-json-path:[*].content contains Bye", [SEARCH, QUESTION]).passed
    assert not apply("not-json-path:[*].content contains Hello", [SEARCH, QUESTION]).passed
    assert not apply("json-path:[*].content contains Hello", [SEARCH, QUESTION]).passed
    assert apply("not-json-path:tools[*] == delete", {"tools": []}).passed


@pytest.mark.parametrize(
    "url",
    [
        DRAFT_7,
        "https://json-schema.org/draft-07/schema#",
        "https://json-schema.org/draft-07/schema",
        "json-schema.org/draft/7/schema/",
        "HTTPS://www.json-schema.org/draft-04/schema#",
    ],
)
def test_any_spelling_of_a_draft_is_that_draft(url):
    schema = {"$schema": url, **NEEDS_B}
    for text in json.dumps(schema), json.dumps({"allOf": [schema]}):
        assert json_schema.validate(text, {"a": 1, "b": 1})[0]
        assert not json_schema.validate(text, {"a": 1})[0]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"$schema": "http://json-schema.org/draft-08/schema#"}, "not a known draft"),
        ({"items": {"$schema": "mine"}}, "not a known draft"),
        ({"$schema": 7}, "not a known draft"),
        (NEEDS_B, "draft 2020-12 would skip `dependencies`"),
        ({"$ref": "#/parts/a", "parts": {"a": NEEDS_B}}, "would skip `dependencies`"),
        ({"$schema": DRAFT_7, "properties": {"a": {"prefixItems": []}}}, "would skip `prefixItems`"),
        ({"$schema": DRAFT_7, "contains": {}, "minContains": 2}, "would skip `minContains`"),
        ({"$schema": DRAFT_7, "items": {"$ref": "#", "maxItems": 1}}, "`maxItems` beside a"),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}, "would skip `const`"),
        ({"anyOf": [{"requried": ["a"]}]}, "Did you mean 'required'"),
    ],
)
def test_a_rule_that_would_be_skipped_is_refused(schema, message):
    with pytest.raises(CheckError, match=message):
        json_schema.validator(json.dumps(schema))


def test_names_data_and_notes_are_not_rules():
    schema = {"properties": {"dependencies": {"const": NEEDS_B}}, "default": NEEDS_B, "x-required": 1}
    notes = ("title", "description", "$comment", "$id", "$anchor", "format", "example", "contentMediaType")
    json_schema.validator(json.dumps({**schema, **dict.fromkeys(notes, "a"), "definitions": {}, "$defs": {}}))


def test_the_command_fails_these_asserts(project):
    schema = json.dumps({"$schema": DRAFT_7.replace("http", "https"), **NEEDS_B})
    asserts = [f"json-schema:{schema}", r"not-json-path:$['\u00e9']", "not-json-path:@.a"]
    cases = [{"id": str(number), "asserts": [text]} for number, text in enumerate(asserts)]
    give(project, {case["id"]: {"a": 1, "é": 1} for case in cases}, cases)
    assert [case["status"] for case in project.cases("replay").values()] == ["fail"] * 3

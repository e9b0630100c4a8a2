import copy
import json
import random
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.graded import ranking, suite_of

from evalkit.compare.diff import diff_outputs, diff_values
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Move
from evalkit.report.word_diff import diff_words

SUITE = suite_of()
values = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 0.5, "", "1", "a\nb"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["url", "results", "a", "a.b", "__x"]), inner, max_size=3)
    ),
    max_leaves=8,
)


def fields(before, after, suite=SUITE):
    return [(f.key, f.path, f.before, f.after) for f in diff_outputs(before, after, suite).fields]


def single(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def places(value):
    """The value at each kind of place that has its own code path."""
    nested = {"deep": [{"x": value}, 0]}
    return [value, {"x": value}, {"x": [value]}, nested, [{"url": "a", "x": value}], [{"id": 1, **nested}]]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, 1.0),
        (1, True),
        (0, False),
        (1.0, True),
        (None, False),
        ("1", 1),
        ([], {}),
        ("a", "A"),
        (1700000000, 1700000001),
        (1700000000.0, 1700000001.0),
        (1700000000.001, 1700000000.002),
        (1.7e15, 1.7e15 + 1),
        (2**70, 2**70 + 1),
        (0.5, 0.5000001),
        (1e-20, 1e-30),
        (1e-300, 0.0),
        (float("inf"), float("-inf")),
        (float("nan"), 0.0),
        ({"__typename": "A"}, {"__typename": "B"}),
        ({"a": None}, {}),
        ([1, 2], [2, 1]),
        ([1], [1, 1]),
    ],
)
def test_these_differ_wherever_they_appear(a, b):
    for before, after in zip(places(a), places(b), strict=True):
        assert diff_outputs(before, after, SUITE), before


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (0.1 + 0.2, 0.3),
        (0.1 + 0.2 - 0.3, 0.0),
        (123456.789 * (1 + 3e-16), 123456.789),
        (single(0.8123456), single(0.8123457)),
        (0.0, -0.0),
        (float("nan"), float("nan")),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
    ],
)
def test_these_do_not_even_beside_a_change(a, b):
    for before, after in zip(places(a), places(b), strict=True):
        assert not diff_outputs(before, after, SUITE), before
    assert fields({"m": {"x": a, "y": 1}}, {"m": {"x": b, "y": 2}}) == [(None, "m.y", 1, 2)]


def test_one_result_entering_at_the_top_changes_no_field():
    diff = diff_outputs(ranking("abc", score=1), ranking("zab", score=1), SUITE)
    assert (diff.entered, diff.left, diff.fields) == (("z",), ("c",), ())
    assert diff.moved == (Move("a", 1, 2), Move("b", 2, 3))


def test_a_reorder_and_a_duplicate_are_changes():
    assert diff_outputs(ranking("abc"), ranking("cba"), SUITE).moved == (Move("c", 3, 1), Move("a", 1, 3))
    assert diff_outputs(ranking("ab"), ranking("aba"), SUITE).entered == ("a",)
    assert diff_outputs(ranking("aab"), ranking("ab"), SUITE).left == ("a",)


def test_fields_follow_their_result_and_those_outside_have_no_key():
    before = {"results": [{"url": "a", "score": 0.9}, {"url": "b", "score": 0.8}], "meta": {"n": 2}}
    after = {"results": [{"url": "b", "score": 0.8}, {"url": "a", "score": 0.7}], "meta": {"n": 3}}
    assert fields(before, after) == [("a", "score", 0.9, 0.7), (None, "meta.n", 2, 3)]


def test_settings_name_a_nested_list_and_key():
    suite = suite_of(results="data.hits", key="doc.no")
    before, after = ({"data": {"hits": [{"doc": {"no": no}} for no in nos]}} for nos in ([0, 1], ["1", 0]))
    assert diff_outputs(before, after, suite).moved == (Move("1", 2, 1), Move(0, 1, 2))
    assert fields(before, after, suite) == [("1", "doc.no", 1, "1")]


def test_results_without_a_key_pair_by_content_then_by_order():
    diff = diff_outputs([{"t": "a"}, {"t": "b"}], [{"t": "z"}, {"t": "a"}, {"t": "b"}], SUITE)
    assert (diff.entered, diff.fields) == (("#1",), ())
    assert fields([{"t": "a"}, {"t": "b"}], [{"t": "a"}, {"t": "c"}]) == [("#2", "t", "b", "c")]


def test_an_absent_field_is_not_a_null_one():
    changes = diff_values({"m": {"gone": None}}, {"m": {"come": None}})
    assert [(change.path, change.kind) for change in changes] == [("m.come", "added"), ("m.gone", "removed")]


@pytest.mark.large
def test_a_change_too_deep_for_deepdiff_is_still_reported():
    def output(leaf):
        deep = json.loads('{"a":' * 600 + str(leaf) + "}" * 600)
        return [{"url": "deep", "tree": deep}, {"url": "flat", "score": leaf}]

    diff = diff_outputs(output(1), output(2), SUITE)
    assert diff
    assert [(change.key, change.path) for change in diff.fields] == [
        ("deep", "tree" + ".a" * 50),
        ("flat", "score"),
    ]


@given(values, values)
def test_the_diff_is_empty_just_where_the_json_is_equal(before, after):
    equal = json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True)
    assert bool(diff_outputs(before, after, SUITE)) != equal


def test_each_fields_pattern_drops_it():
    def output(n):
        return {"results": [{"url": "a", "at": n, "raw": [{"http.ms": n}]}], "took": {"ms": n}, "keep": 1}

    before, after = output(1), output(2)
    patterns = [change.pattern for change in diff_outputs(before, after, SUITE).fields]
    assert patterns == ["results.*.at", "results.*.raw.*.http.ms", "took.ms"]
    assert drop_ignored(before, patterns) == drop_ignored(after, patterns)
    assert drop_ignored(after, patterns) == {"results": [{"url": "a", "raw": [{}]}], "took": {}, "keep": 1}


@given(values, st.lists(st.sampled_from(["a", "0", "*.a", "a.*", "a.b", "results.*.url", "a.0"]), max_size=2))
def test_ignoring_changes_no_input_and_can_be_done_twice(output, ignore):
    original = copy.deepcopy(output)
    dropped = drop_ignored(output, ignore)
    assert output == original
    assert drop_ignored(dropped, ignore) == dropped


def test_deepdiff_is_not_imported_for_equal_outputs():
    code = (
        "import sys; from evalkit.api.check import check; from evalkit.compare.diff import diff_values;"
        "assert not diff_values({'a': {'b': 0.1 + 0.2}}, {'a': {'b': 0.3}});"
        "sys.exit('deepdiff' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_changed_field_is_found_by_deepdiff(monkeypatch):
    import deepdiff

    real_deepdiff = deepdiff.DeepDiff
    compared = []

    def spy(before, after, **options):
        compared.append((before, after))
        return real_deepdiff(before, after, **options)

    monkeypatch.setattr(deepdiff, "DeepDiff", spy)
    unchanged = {"url": "b", "score": 1}
    before, after = {"url": "a", "score": 1}, {"url": "a", "score": 2}
    assert fields([before, unchanged], [unchanged, after]) == [("a", "score", 1, 2)]
    assert compared == [({0: 1}, {0: 2})]  # only the field that differs


def test_word_diffs_keep_phrases_together_and_split_chinese():
    assert diff_words("the quick brown fox", "the slow red fox") == [
        ("=", "the "),
        ("-", "quick brown"),
        ("+", "slow red"),
        ("=", " fox"),
    ]
    assert diff_words("增长目标为五", "增长目标为六") == [("=", "增长目标为"), ("-", "五"), ("+", "六")]


def test_scattered_edits_among_repeated_words_stay_small():
    rng = random.Random(0)
    words = rng.choices([f"w{n}" for n in range(200)], k=600)
    edited = [word if index % 10 else "new" for index, word in enumerate(words)]
    spans = diff_words(" ".join(words), " ".join(edited))
    assert [text for mark, text in spans if mark == "+"] == ["new"] * 60


def test_a_long_text_is_still_diffed_by_word():
    before = "".join(f"Sentence number {n} says little. " for n in range(3000))
    after = before.replace("number 7 says", "number 7 shouts").replace("2990 says little", "2990 says much")
    changed = [span for span in diff_words(before, after) if span[0] != "="]
    assert changed == [("-", "says"), ("+", "shouts"), ("-", "little"), ("+", "much")]


@given(*[st.text("ab 中.\n", max_size=30)] * 2)
def test_word_spans_spell_both_texts(before, after):
    spans = diff_words(before, after)
    assert "".join(text for mark, text in spans if mark != "+") == before
    assert "".join(text for mark, text in spans if mark != "-") == after

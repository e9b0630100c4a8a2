"""Other tools' test sets give the same cases in place and through `import`, however they were saved."""

import csv
import io
import json
import re

import pytest

import evalkit
from evalkit.errors import EvalkitError
from evalkit.project import load

QUESTION, ANSWER = 'Où est "la clé", Ann?', "In the drawer; left"
ANSWERED = [{"input": QUESTION, "expected": ANSWER}]
DEEPEVAL = {
    "input": QUESTION,
    "actual_output": "On the moon",
    "expected_output": ANSWER,
    "context": ["A text"],
    **dict.fromkeys(("retrieval_context", "source_file", "tools_called", "expected_tools", "comments")),
}
RAGAS = {"user_input": QUESTION, "reference_contexts": ["A text"], "reference": ANSWER, "response": "No"}
MESSAGES = [{"role": "user", "content": QUESTION}]
JUDGED = [{"input": "star wars", "relevant": {"007": 3, "d2": 0.5}}, {"input": "-alien"}]
TOPICS = [{"id": "51", "input": "airbus subsidies"}, {"id": "52", "input": "question"}]

# Each is a list of records, the cases in it, and the setting `columns`.
SETS = {
    "question and answer": ([{"question": QUESTION, "answer": ANSWER}], ANSWERED, ""),
    "DeepEval": ([DEEPEVAL], ANSWERED, ""),
    "Confident AI": ([{"input": QUESTION, "expectedOutput": ANSWER, "actualOutput": "No"}], ANSWERED, ""),
    "Ragas": ([RAGAS], ANSWERED, ""),
    "Ragas with ids": (
        [{"user_input": "q", "reference_context_ids": ["a", "b"]}],
        [{"input": "q", "relevant": {"a": 1, "b": 1}}],
        "",
    ),
    "Ragas 0.1": (
        [{"question": QUESTION, "answer": "No", "contexts": ["A text"], "ground_truth": ANSWER}],
        ANSWERED,
        "",
    ),
    "Ragas 0.0": ([{"question": QUESTION, "ground_truths": [ANSWER]}], ANSWERED, ""),
    "Inspect": ([{"id": 7, "input": QUESTION, "target": ANSWER}], [{"id": "7", **ANSWERED[0]}], ""),
    "promptfoo": (
        [{"text": "Hi", "__expected1": "icontains: salut", "__expected2": "", "__description": "A test"}],
        [{"input": "Hi", "asserts": ("icontains:salut",)}],
        "",
    ),
    "promptfoo's variables": (
        [{"Language": "fr", "weight": "70", "__expected": "not-contains:{{ Language }}!"}],
        [{"input": {"Language": "fr", "weight": "70"}, "asserts": ("not-contains:fr!",)}],
        "",
    ),
    "columns": (
        [{"Frage": QUESTION, "Die Antwort": ANSWER, "query": "x", "labels": "y", "target": "fr"}],
        ANSWERED,
        'input = "Frage", expected = "die antwort", skip = "labels"',
    ),
    "arguments": (
        [{"input": "q", "choices": "a b", "target": "A"}],
        [{"input": {"input": "q", "choices": "a b"}, "expected": "A"}],
        'input = ["input", "choices"]',
    ),
}
QUEPID = [["query", "docid", "rating"], ["star wars", "007", "3.0"], [" -alien"], ["star wars", "d2", "0.5"]]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_saved(rows):
    """Return a table as programs, spreadsheets and people save it."""
    header, *body = rows
    return [
        "\ufeff" + table(rows),
        table(rows, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\r"),
        "sep=;\n" + table([["Query", ""], [], [*header, ""], [""] * 3, *body, [*header, ""]], delimiter=";"),
        table([["", *header], *([number, *row] for number, row in enumerate(body))]).rstrip(),
    ]


def described(cases):
    """Return each case's fields. Only an id that is a number was written in the file."""
    names = ("input", "relevant", "asserts", "expected")
    return [
        {name: getattr(case, name) for name in names if getattr(case, name)}
        | ({"id": case.id} if case.id.isdigit() else {})
        for case in cases
    ]


@pytest.fixture
def suite(tmp_path_factory):
    """Return a function that makes a project with one file, and returns its root."""

    def make(name, text, settings=""):
        root = tmp_path_factory.mktemp("project")
        (root / "evalkit.toml").write_text(f'[suites.s]\ntarget = "app:run"\n{settings}\n')
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
        return root

    return make


def in_place(suite, suffix, text, settings=""):
    return load(suite(f"goldens/s/cases{suffix}", text, settings))[0].cases


def imported(suite, suffix, text, settings=""):
    root = suite(f"set{suffix}", text, settings)
    assert evalkit.import_cases([root / f"set{suffix}"], root=root).refused == []
    return load(root)[0].cases


def assert_both_ways(suite, suffix, text, expected, settings=""):
    cases = in_place(suite, suffix, text, settings)
    assert described(cases) == expected, text
    again = imported(suite, suffix, text, settings)
    assert [case._replace(source=None) for case in again] == [case._replace(source=None) for case in cases]


@pytest.mark.parametrize(("records", "expected", "columns"), SETS.values(), ids=SETS)
def test_a_test_set_loads_unchanged(suite, records, expected, columns):
    settings = f"columns = {{{columns}}}"
    lines = "\ufeff" + "".join(json.dumps(record) + "\r\n\r\n" for record in records)
    assert_both_ways(suite, ".jsonl", lines, expected, settings)
    assert described(in_place(suite, ".json", json.dumps(records, indent=2), settings)) == expected
    for text in as_saved([list(records[0]), *(list(record.values()) for record in records)]):
        assert described(in_place(suite, ".csv", text, settings)) == expected, text


def test_inspects_messages_and_single_target(suite):
    text = json.dumps({"input": MESSAGES, "target": [" Yes"], "metadata": {"a": 1}})
    assert_both_ways(suite, ".jsonl", text, [{"input": MESSAGES, "expected": " Yes"}])


def test_quepids_judgements(suite):
    for text in as_saved([*QUEPID, ["star wars", "unrated", ""]]):
        assert_both_ways(suite, ".csv", text, JUDGED)
    queries = [{"query": case["input"], "ratings": case.get("relevant", {})} for case in JUDGED]
    assert_both_ways(suite, ".json", json.dumps({"queries": queries}), JUDGED)
    book = table([["query", "docid", "Ann"], *QUEPID[1:]])
    assert_both_ways(suite, ".csv", book, JUDGED, 'columns = {grade = "Ann"}')


def test_quepids_judgements_as_qrels(suite):
    root = suite("goldens/s/cases.yaml", "- {id: a, input: star wars}", 'qrels = "q.csv"')
    (root / "q.csv").write_text(table(QUEPID))
    assert described(load(root)[0].cases) == JUDGED[:1]
    (root / "q.csv").write_text(table([*QUEPID, ["A", "d", 1]]))
    with pytest.raises(EvalkitError, match="'A' would not be used"):
        load(root)


def test_topics(suite):
    for text in (
        "51\tairbus subsidies\n52\tquestion",
        "Topics of 1992\t\n\n51\tairbus subsidies\n# a note\n52\tquestion\n",
        '\ufeff"51"\t"airbus subsidies"\t\r\n\t\r\n52\t question \r\n',
    ):
        assert_both_ways(suite, ".tsv", text, TOPICS)
    with pytest.raises(EvalkitError, match="an id, a tab and the text"):
        in_place(suite, ".tsv", "#N/A\tairbus\n52\ttea")
    old = "<top>\n<num> Number: 051\n<title> Topic: airbus\n subsidies\n<desc> Description:\nA < b\n</top>\n"
    closed = "<TOP><num>52</num><EN-title>question</EN-title><desc>R&amp;D &notes</desc></TOP>"
    web = '<?xml version="1.0"?><topics><topic number="{id}"><query>{input}</query></topic></topics>'
    for text in old + closed, "\ufeff" + (old + closed).replace("\n", "\r\n"):
        assert described(imported(suite, ".51-100", text)) == TOPICS
    assert described(imported(suite, ".xml", web.format(**TOPICS[0]))) == TOPICS[:1]
    by_description = imported(suite, ".txt", old + closed, 'columns = {input = "desc"}')
    assert [case.input for case in by_description] == ["A < b", "R&D &notes"]


def test_promptfoos_yaml(suite):
    text = "- vars: {q: tea, n: 2}\n  assert:\n  - {type: contains-any, value: ['1,000', 7]}\n- input: 007"
    assert described(imported(suite, ".yaml", text)) == [
        {"input": {"q": "tea", "n": 2}, "asserts": ('contains-any:["1,000", "7"]',)},
        {"id": "007", "input": "007"},
    ]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"input": "q", "target": ["a", "b"]}, "'target' has several answers"),
        ({"input": "q", "target": "A", "choices": ["a", "b"]}, "'choices' would not be used"),
        ({"input": "q", "target": "a", "asserts": "is-json"}, "'target' would not be read"),
        ({**DEEPEVAL, "expected_tools": [{"name": "a"}]}, "'expected_tools' would not be used"),
        ({**RAGAS, "rubrics": {"score1": "a"}}, "'rubrics' would not be used"),
        ({**RAGAS, "reference": ""}, "'reference_contexts' would not be read"),
        ({"question": "q", "query": "r"}, "both 'question' and 'query' could be the `input`"),
        ({"question": "q", "answer": "a", "gold_answer": "b"}, "both 'answer' and 'gold_answer'"),
        ({"question": "q", "answer": "a", "contexts": ["b"]}, "the program's own output"),
        ({"query": "q", "count": 3}, "Draw from a log"),
        ({"query": "q", "docid": "d", "Ann": 3}, "as `grade` in `columns`"),
        ({"q": "a", "__expected": "b", "__threshold": 0.5}, "'__threshold' would not be used"),
        ({"q": "file://a.txt", "__expected": "b"}, "reads 'q' from a file"),
        ({"vars": {"q": "a"}, "assert": [{"type": "is-json", "weight": 0}]}, "it has a `weight`"),
        ({"vars": {"q": "a"}, "threshold": 0.5}, "promptfoo's `threshold`"),
        ({"vars": {"q": ["a", "b"]}}, "a test of each item"),
    ],
)
def test_what_would_be_dropped_or_misread_is_refused(suite, record, message):
    with pytest.raises(EvalkitError, match=f"cases.jsonl:1: .*{re.escape(message)}"):
        in_place(suite, ".jsonl", json.dumps(record))


def test_columns_that_would_drop_an_answer_are_refused(suite):
    with pytest.raises(EvalkitError, match=r"no column 'Antwrt'.*Did you mean 'Antwort'"):
        in_place(suite, ".csv", "input,Antwort\nq,a", 'columns = {expected = "Antwrt"}')
    with pytest.raises(EvalkitError, match="the file has `expected` too"):
        in_place(suite, ".csv", "input,expected,B\nq,a,b", 'columns = {expected = "B"}')


def test_beside_evalkits_own_names_these_are_the_users(suite):
    own = {"user_input": "r", "reference": "b", "choices": "c", "count": 2, "docid": "d", "rating": 3}
    record = {"input": "q", "expected": "a", **own}
    for suffix, text in (".jsonl", json.dumps(record)), (".csv", table([["Query"], record, record.values()])):
        assert described(in_place(suite, suffix, text)) == [{"input": "q", "expected": "a"}]


def test_a_suite_of_outputs_has_no_use_for_an_input(suite):
    root = suite("goldens/s/cases.csv", "id,user_input,expected\n1,q,a")
    assert load(root)[0].cases[0].input == "q"
    (root / "evalkit.toml").write_text('[suites.s]\noutputs = "outputs.json"')
    assert load(root)[0].cases[0].input is None


def test_a_whole_number_may_have_a_decimal_point(suite):
    (loaded,) = load(suite("a", "", "repeat = 2.0\ntimeout = 3.0\njudge = {max_tokens = 1e3}"))
    assert repr((loaded.repeat, loaded.timeout, loaded.cascade["judge"]["max_tokens"])) == "(2, 3.0, 1000)"
    with pytest.raises(EvalkitError, match="must be a whole number"):
        load(suite("a", "", "repeat = 1.5"))

import re

import pytest
from support.project import DATA, needs_data

from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.project.formats.outputs import load_outputs
from evalkit.project.formats.qrels import read_qrels


def labels(project, text):
    cases = [{"id": 1, "input": "a", "relevant": {"own": 2}}, {"id": "2", "input": "b"}]
    project.pipeline("", cases, "qrels = 'labels'")
    (project.root / "labels").write_bytes(text.encode())
    return [case.relevant for case in load(project.root)[0].cases]


@pytest.mark.parametrize(
    "text",
    [
        "1 0 012 3\n1 0 d -1\n9 0 d 1\n",
        "\ufeff# mine\r\n1\tQ0  012\t3\r\n\r\n1 0 d -1\r\n1 0 d -1",
        "query-id\tcorpus-id\tscore\n1\t012\t3\n1\td\t-1\n",
        "1\t012\t3\n1\td\t-1\n",
        'Labels\n\nScore;Corpus ID;Query ID;Remarks\n3,0;"012";1;good\n-1;d;1\n',
    ],
)
def test_qrels_join_the_cases_own_labels(project, text):
    assert labels(project, text) == [{"own": 2, "012": 3, "d": -1}, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 Q0 d 1 0.9 run\n", ":1: expected `query 0 document grade`"),
        ("1 0 d 1\n1 0 2\n", ":2: expected `query 0 document grade`"),
        ("1 0 d 1\n1 0 d 2\n", ":2: 'd' has two grades"),
        ("1 0 d high\n", ":1: a grade must be a number"),
        ("query-id,corpus-id,score\nTotal,,4\n", ":2: a label needs both"),
        ("1 0 own 1\n", "has grade 1 here, but 2 in the case '1'"),
        ("001 0 d 1\n", "Its first query id is '001', and the first case's id is '1'"),
        ("", "It is empty"),
    ],
)
def test_bad_qrels(project, text, message):
    with pytest.raises(EvalkitError, match=re.escape(message)):
        labels(project, text)


@needs_data
@pytest.mark.parametrize("name", ["cranfield/qrels.txt", "trec_eval/qrels.test", "trec_eval/qrels.rel_level"])
def test_real_qrels_read_as_ir_measures_reads_them(name):
    expected = {}
    for label in pytest.importorskip("ir_measures").read_trec_qrels(str(DATA / name)):
        expected.setdefault(label.query_id, {})[label.doc_id] = label.relevance
    assert read_qrels(DATA / name) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.json", '\ufeff{"1": "a\u2028b",\r\n"b": null}'),
        ("o.json", '[{"id": 1, "output": "a\u2028b"}, {"id": "b", "output": null}]'),
        ("o.jsonl", '{"id": 1, "output": "a\u2028b", "ms": 3}\r\n\r\n{"id": "b", "output": null}'),
    ],
)
def test_outputs(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert load_outputs(tmp_path / name) == {"1": "a\u2028b", "b": None}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("o.json", None, "cannot read it"),
        ("o.json", "", ":1: not valid JSON"),
        ("o.json", "[]", "expected an object of outputs"),
        ("o.json", '{"a": {"b": "}"},\n"b": 1,\n"\\u0061": 2}', ":3: the key 'a' is given twice"),
        ("o.json", '{"id": "a"}\n{"id": "b"}', ":2: not valid JSON: Extra data"),
        ("o.jsonl", '{"id": 1, "output": 1}\n{"id": "1", "output": 2}', ":2: the id '1' has two outputs"),
        ("o.jsonl", '{"id": 1, "answer": 1}', ":1: each record must be"),
    ],
)
def test_bad_outputs(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(EvalkitError, match=re.escape(message)):
        load_outputs(tmp_path / name)

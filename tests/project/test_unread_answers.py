"""An answer or a label is never passed over for having another tool's name, or an id that is nearly right."""

import json

import pytest

from evalkit.errors import EvalkitError
from evalkit.model import Case
from evalkit.project.cases import load_cases
from evalkit.project.formats.qrels import with_labels


def files_with(record):
    """Return the same case in each format, by file name."""
    return {
        "cases.jsonl": json.dumps(record),
        "cases.json": json.dumps([record]),
        "cases.csv": f"{','.join(record)}\n{','.join(record.values())}",
        "page.md": f"---\n{json.dumps(record)}\n---\n",
    }


def load(folder, name, text):
    folder = folder / name
    folder.mkdir()
    (folder / name).write_text(text)
    return load_cases(folder)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *[
            (name, "expected")
            for name in ("answers", "gold_answer", "output", "expectations", "outputs.answer")
        ],
        ("grading_notes", "rubric"),
        ("relevant_doc_ids", "relevant"),
        ("positive_passages", "relevant"),
    ],
)
def test_another_tools_name_is_refused(tmp_path, name, meant):
    for file, text in files_with({"input": "q", name: "a"}).items():
        with pytest.raises(EvalkitError, match=f"{name}.*{meant}"):
            load(tmp_path, file, text)


@pytest.mark.parametrize(
    "own", [{"#target": "a"}, {"target": ""}, {"target": "fr", "expected": "a"}, {"target_language": "fr"}]
)
def test_fields_of_ones_own_are_passed_over(tmp_path, own):
    for file, text in files_with({"input": "q", **own}).items():
        assert [case.expected for case in load(tmp_path, file, text)] == [own.get("expected")]


def test_an_output_beside_checks_is_the_programs_own(tmp_path):
    for file, text in files_with({"input": "q", "output": "a", "asserts": "is-json"}).items():
        assert load(tmp_path, file, text)


def test_one_row_with_its_answer_in_the_other_column(tmp_path):
    with pytest.raises(EvalkitError, match=":3: 'target' would not be read"):
        load(tmp_path, "cases.csv", "input,expected,target\nq,a,\nr,,b")


def test_a_page_with_misnamed_asserts(tmp_path):
    with pytest.raises(EvalkitError, match="'assert' would not be read"):
        load(tmp_path, "page.md", "---\nexpected: a\nassert: [is-json]\n---\n")


def labelled(tmp_path, case, *queries):
    path = tmp_path / "qrels.tsv"
    rows = "".join(f"{query}\td\t1\n" for query in ("other", *queries))
    path.write_text(f"query-id\tcorpus-id\tscore\n{rows}", encoding="utf-8")
    return with_labels((Case("other"), case), path)[1].relevant


@pytest.mark.parametrize(
    ("case_id", "query"),
    [
        *[("gdp", "GDP"), ("gdp ", "gdp"), ("gdp", "gdp\u200b"), ("gdp", "ｇｄｐ"), ("café", "cafe\u0301")],
        *[("1", "1.0"), ("1", "001"), ("q01", "Q1"), ("0", "00"), ("rank-fusion", "Rank  fusion")],
    ],
)
def test_labels_for_an_id_that_is_nearly_a_cases_are_refused(tmp_path, case_id, query):
    for queries in [query], [case_id, query]:
        with pytest.raises(EvalkitError, match="would not be used, since the case's id is"):
            labelled(tmp_path, Case(case_id), *queries)


def test_labels_that_name_a_case_by_its_input_are_refused(tmp_path):
    with pytest.raises(EvalkitError, match="'GDP' would not be used"):
        labelled(tmp_path, Case("gdp-1a2b3c", "GDP"), "GDP")


@pytest.mark.parametrize(
    ("case_id", "query"), [("1", "10"), ("1.1", "1.01"), ("1.1", "1.10"), ("1-23", "12-3")]
)
def test_labels_for_other_queries_are_passed_over(tmp_path, case_id, query):
    assert labelled(tmp_path, Case(case_id), query) is None

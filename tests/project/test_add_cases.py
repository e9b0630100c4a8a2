from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from support.project import Project

from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.project.cases import add_cases

NEW = "- id: new\n  input: new\n"


def suite_with(project, text=None):
    project.pipeline("")
    path = project.root / "goldens/s/cases.yaml"
    if text is None:
        path.unlink()
    else:
        path.write_bytes(text.encode())
    return load(project.root)[0], path


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, NEW),
        ("# mine", "# mine\n" + NEW),
        ("---\n", "---\n" + NEW),
        ("# 中文\n- input:   a # why\n\n# end", "# 中文\n- input:   a # why\n\n# end\n" + NEW),
        ("  - a\n", "  - a\n  - id: new\n    input: new\n"),
        ("- 中😀\n...\n", "- 中😀\n" + NEW + "...\n"),
        ("\ufeff- a\r\n", "\ufeff- a\r\n" + NEW.replace("\n", "\r\n")),
        ("[] # none", '[\n  {"id": "new", "input": "new"}] # none'),
        ("[中, # one\r\n b,\r\n]", '[中, # one\r\n b,\r\n  {"id": "new", "input": "new"},\r\n]'),
    ],
)
def test_the_users_layout_is_kept(project, before, after):
    suite, path = suite_with(project, before)
    suite, ids = add_cases(suite, ["new"])
    assert (path.read_bytes().decode(), ids, suite) == (after, ["new"], load(project.root)[0])


def test_no_duplicates_and_no_id_changes(project):
    suite, _ = suite_with(project, "- c\n- {id: mine, input: old}\n")
    project.write("goldens/s/cases.csv", "id,input\n7,from a sheet\n")
    project.write("qrels.txt", "mine 0 d 1\n")
    project.write("evalkit.toml", project.read("evalkit.toml") + "qrels = 'qrels.txt'")
    suite, ids = add_cases(load(project.root)[0], ["C++", "old", "C#", "C++", "from a sheet"])
    assert ids == ["c-2", "mine", "c-3", "7"]
    assert [case.id for case in suite.cases] == ["c", "mine", "c-2", "c-3", "7"]
    assert suite == load(project.root)[0]


@pytest.mark.parametrize(("text", "query"), [("- input: |\n    a", "b"), ("- a\n", " "), ("- a\n", "\udcff")])
def test_a_refusal_leaves_the_file_alone(project, text, query):
    suite, path = suite_with(project, text)
    with pytest.raises(EvalkitError):
        add_cases(suite, [query])
    assert path.read_text() == text


def test_writers_at_once_lose_nothing(project):
    suite, _ = suite_with(project)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: add_cases(suite, [f"q{n}", "shared"]), range(6)))
    assert sorted(case.id for case in load(project.root)[0].cases) == [*(f"q{n}" for n in range(6)), "shared"]


@given(st.lists((st.text() | st.text("01-:. #'no\n\x85é")).filter(str.strip), min_size=1, unique=True))
@example(["no", "007", "2024-01-01", "a #b", "a: b", "0b1", "1_0", "~", "😀\u2028"])
def test_any_query_comes_back_for_any_yaml_reader(tmp_path_factory, queries):
    suite, path = suite_with(Project(tmp_path_factory.mktemp("add")))
    suite, ids = add_cases(suite, queries)
    assert [(case.id, case.input) for case in suite.cases] == list(zip(ids, queries, strict=True))
    assert yaml.safe_load(path.read_bytes()) == [{"id": case.id, "input": case.input} for case in suite.cases]

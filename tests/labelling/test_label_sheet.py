"""`--export` and `--import`, through what Excel does to a file."""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.graded import HOSTILE, give, ranking

import evalkit
from evalkit.labelling.cells import Ref, as_cell, decode_ref, encode_ref
from evalkit.project import load

REWRITTEN = {"007": "7", "1E5": "1,00E+05", "3-4": "03. Apr", "MARCH1": "01. Mrz", "true": "WAHR"}
REWRITTEN |= {"12345678901234567": "1,23457E+16", "1.10": "01. Okt", "01": "1"}
KEYS = [*REWRITTEN, "7", "=1+1", "-x", "a;@b", " padded ", "café 茶", "line\nbreak", "'quoted"]


@pytest.fixture
def exported(project):
    output = ranking(KEYS, title="=cmd|' /C calc'!A0", text=f'+1;"=2 {HOSTILE}')
    give(project, {"01": output}, [{"id": "01", "input": "@who", "relevant": {"own": 3}}])
    evalkit.label(root=project.root, depth=20, export=project.root / "sheet.csv")
    return project


def rows_of(project):
    with (project.root / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(project, rows, encoding="utf-8-sig", delimiter=";"):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    (project.root / "sheet.csv").write_bytes(text.getvalue().encode(encoding, "replace"))


def import_sheet(project):
    return evalkit.label(root=project.root, import_file=project.root / "sheet.csv").imported


def labels(project):
    return load(project.root)[0].cases[0].relevant


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_each_grade_comes_back_to_its_result(exported, encoding):
    assert (
        (exported.root / "sheet.csv").read_bytes().startswith(b"\xef\xbb\xbfsuite,case,input,key,title,text,")
    )
    rows = rows_of(exported)
    for rank, row in enumerate(rows):
        row |= {name: REWRITTEN.get(cell, cell) for name, cell in row.items()}
        row |= {"grade": f"0,{rank + 11}", "my notes": "x"}
    rows[-2]["grade"] = ""
    save(exported, sorted(rows[:-1], key=lambda row: row["key"]), encoding)
    give(exported, {"01": ranking("new")})  # the rankings have moved on meanwhile
    assert import_sheet(exported) == (len(KEYS) - 2, 0, 0)
    assert labels(exported) == {"own": 3} | {key: (rank + 11) / 100 for rank, key in enumerate(KEYS[:-2])}
    assert import_sheet(exported) == (0, 0, len(KEYS) - 2)


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_is_a_formula_under_either_list_separator(exported, separator):
    rows = csv.reader(io.StringIO(exported.read("sheet.csv")), delimiter=separator)
    cells = [cell for row in rows for cell in row]
    assert [cell for cell in cells if re.match(r"\s*[=+\-@]", cell) or "\x1b" in cell] == []


@given(st.text(), st.text())
def test_any_text_has_a_harmless_cell_and_a_ref(case, key):
    assert not re.search(r'(^|;)[\s"]*[=+\-@]|[\t\r\n]', as_cell(key))
    assert decode_ref(encode_ref(Ref("s", case, key))) == ("s", case, key)


def test_bad_rows_are_listed_and_nothing_is_lost(exported):
    rows = [row | {"grade": "1"} for row in rows_of(exported)]
    rows[0]["grade"], rows[1]["grade"] = "01. Mai", "33"
    rows[2]["ref"] = rows[2]["ref"][:-3]
    rows[3]["ref"] = encode_ref(Ref("s", "gone", "MARCH1"))
    rows[3]["case"] = "gone"
    rows[8]["key"] = "8"
    rows += [rows[4] | {"grade": "2"}, rows[4] | {"key": "own", "ref": ""}]
    save(exported, rows)
    sheet = exported.read("sheet.csv")
    message = exported.evalkit("label", "--import", "sheet.csv", status=1).stderr
    for problem in (
        ":2: a grade must be a number",
        ":3: the suite's grades go from 0 to 3",
        ":4: its `ref` has been changed",
        ":5: the chosen suites have no case 's/gone'",
        ":10: it has '8' where its `ref` has '7'",
        ":18: line 6 gives the same result grade 1",
        ":19: 'own' has grade 3 in the suite's own files",
        "7 rows to mend",
    ):
        assert problem in message
    assert labels(exported) == {"own": 3}
    with pytest.raises(evalkit.EvalkitError, match="may hold work"):
        evalkit.label(root=exported.root, export=exported.root / "sheet.csv")
    assert exported.read("sheet.csv") == sheet


def test_export_waits_until_the_sheets_grades_are_stored(exported):
    save(exported, [rows_of(exported)[0] | {"grade": "2"}], delimiter=",")
    with pytest.raises(evalkit.EvalkitError, match="grades that are not stored"):
        evalkit.label(root=exported.root, export=exported.root / "sheet.csv")
    import_sheet(exported)
    save(exported, [rows_of(exported)[0] | {"grade": "1"}])
    assert import_sheet(exported) == (0, 1, 0)
    assert "9 results to label" in exported.evalkit("label", "--export", "sheet.csv").stdout
    assert labels(exported) == {"own": 3, "007": 1}


def test_without_a_ref_a_row_goes_by_its_key_and_nothing_is_guessed(exported):
    exported.write("sheet.csv", "Case,Key,Grade\n01,007,1\n01,'=1+1,2\n01,3-4,0\n")
    import_sheet(exported)
    assert labels(exported) == {"own": 3, "007": 1, "=1+1": 2, "3-4": 0}
    for row, message in {
        "01,7": "made of '007'",
        "1,007": "made of '01'",
        "01,04-Mar": "is no result",
    }.items():
        exported.write("sheet.csv", f"case,key,grade\n{row},1\n")
        with pytest.raises(evalkit.EvalkitError, match=message):
            import_sheet(exported)


def test_a_suite_of_yes_and_no_keeps_its_scale(project):
    """One grade of 2 would leave `mrr` blind to all the others."""
    give(project, {"q": ranking("ab")}, [{"id": "q", "relevant": ["a"]}])
    project.write("sheet.csv", "case,key,grade\nq,b,2\n")
    with pytest.raises(evalkit.EvalkitError, match="go from 0 to 1"):
        import_sheet(project)

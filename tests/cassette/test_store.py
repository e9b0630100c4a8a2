"""Where a cassette is stored, and what can be read from it without parsing it."""

import subprocess
import sys
import unicodedata

from evalkit.cassette import store
from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.model import Suite

CALL = Call("wiki", Request("GET", "https://wiki.test/"), Response(200, "OK", (), b"recorded: 1999-01-01"))


def test_peek_gives_the_day_of_the_case_and_the_import_section(cassette):
    startup = Cassette((CALL,), recorded="2019-05-06T00:00:00.000Z")
    preview = store.peek(cassette("one", CALL, startup=startup))
    section, day, _ = preview
    assert day == "2020-01-01"
    assert section.startswith(b"\nimport:\n")
    assert section.count(b"request:") == 1
    assert preview.has_startup_calls


def test_an_import_that_called_no_engine_has_no_startup_calls(cassette):
    preview = store.peek(cassette("one", CALL, startup=Cassette(secrets={"KEY": "__SECRET_KEY__"})))
    assert preview.startup
    assert not preview.has_startup_calls


def test_peek_is_empty_without_an_import_section_or_a_date(cassette):
    assert store.peek(cassette("one", CALL, recorded=None)) == (b"", "", 2)


def test_the_store_imports_no_yaml_parser():
    code = "import sys, evalkit.cassette.store; print([name for name in sys.modules if 'yaml' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_ids_never_collide_or_leave_the_folder(tmp_path):
    suite = Suite("s", tmp_path, tmp_path, tmp_path, tmp_path)
    ids = [
        "a",
        "A",
        "é",
        "e\u0301",
        "../a",
        "a/b",
        "a-b",
        "..",
        "con",
        "CON",
        "nul.txt",
        "x" * 999,
        "x" * 998,
        "中文",
        "a:b",
        " ",
    ]
    paths = [store.cassette_path(suite, case) for case in ids]
    assert len({unicodedata.normalize("NFC", path.name).casefold() for path in paths}) == len(ids)
    assert all(path.parent == tmp_path and len(path.name.encode()) < 200 for path in paths)
    assert not {path.name.partition(".")[0].lower() for path in paths} & {"con", "nul", ""}
    assert (paths[0].name, paths[13].name) == ("a.yaml", "中文.yaml")


def test_the_import_is_read_without_the_cases_calls_wherever_it_stands(cassette):
    startup = Cassette((CALL,), secrets={"KEY": "__SECRET_KEY__"}, seed=7)
    path = cassette("one", CALL, startup=startup, secrets={"OWN": "__SECRET_OWN__"})
    expected = store.load(path).startup
    assert (len(expected.calls), expected.seed) == (1, 7)
    text, section = path.read_text(), store.peek(path).startup.decode()

    path.write_text(text.replace("\nend: true", "\nend: ["))  # which only a full parse would meet
    assert store.load_import(path) == expected
    path.write_text(text.replace(section, "\n").replace("\nend:", f"{section}end:"))
    assert store.load_import(path) == expected
    assert store.load_import(cassette("two", CALL)) is None

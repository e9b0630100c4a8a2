"""Where a cassette is stored, and what can be read from it without parsing it."""

import subprocess
import sys

from evalkit.cassette import store
from evalkit.cassette.calls import Call, Cassette, Request, Response

CALL = Call("wiki", Request("GET", "https://wiki.test/"), Response(200, "OK", (), b"recorded: 1999-01-01"))


def test_peek_gives_the_day_of_the_case_and_the_import_section(cassette):
    startup = Cassette((CALL,), recorded="2019-05-06T00:00:00.000Z")
    preview = store.peek(cassette("one", CALL, startup=startup))
    section, day = preview
    assert day == "2020-01-01"
    assert section.startswith(b"\nimport:\n")
    assert section.count(b"request:") == 1
    assert preview.has_startup_calls


def test_an_import_that_called_no_engine_has_no_startup_calls(cassette):
    preview = store.peek(cassette("one", CALL, startup=Cassette(secrets={"KEY": "__SECRET_KEY__"})))
    assert preview.startup
    assert not preview.has_startup_calls


def test_peek_is_empty_without_an_import_section_or_a_date(cassette):
    assert store.peek(cassette("one", CALL, recorded=None)) == (b"", "")


def test_the_store_imports_no_yaml_parser():
    code = "import sys, evalkit.cassette.store; print([name for name in sys.modules if 'yaml' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

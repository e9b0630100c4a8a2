"""A `.env` file is read as python-dotenv reads it, or redaction would learn the wrong values."""

import pytest
from dotenv import dotenv_values

from evalkit.cassette.secrets.env_file import read_env_file


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("K=abc123XYZ#tail9", {"K": "abc123XYZ#tail9"}),
        ("K=abc123XYZ # a comment", {"K": "abc123XYZ"}),
        ('K="abc def123XYZ"', {"K": "abc def123XYZ"}),
        ("K='abc #def123XYZ'", {"K": "abc #def123XYZ"}),
        ('K="abc\ndef\\n123"', {"K": "abc\ndef\n123"}),
        ("export K=abc123XYZ", {"K": "abc123XYZ"}),
        ("\ufeffK=abc123XYZ", {"K": "abc123XYZ"}),
        ('K=abc123XYZ\r\nL="def\r\n456"\r\n', {"K": "abc123XYZ", "L": "def\n456"}),
        ("# a comment\n\nK=first\nK=second\nEMPTY=\n", {"K": "second", "EMPTY": ""}),
    ],
)
def test_it_agrees_with_python_dotenv(tmp_path, text, variables):
    path = tmp_path / ".env"
    path.write_bytes(text.encode())
    assert read_env_file(path) == variables
    assert dotenv_values(path, encoding="utf-8-sig") == variables


def test_lines_that_set_nothing_or_are_not_utf8_do_not_hide_the_others(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes(b"BARE\nnot a setting\n# caf\xe9\nK=abc123XYZ\n")
    assert read_env_file(path) == {"K": "abc123XYZ"}


def test_a_missing_file_or_a_folder_sets_nothing(tmp_path):
    assert read_env_file(tmp_path / ".env") == {}
    assert read_env_file(tmp_path) == {}

"""Writes cells that a spreadsheet cannot run, and knows what it may do to them."""

import base64
import json
import re
import zlib
from typing import NamedTuple

from evalkit.errors import InvalidValue
from evalkit.text import escape_controls

# Where the list separator is a semicolon, Excel starts a new cell after each, even between quotes.
_FORMULA_START = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,10}")  # Excel gives longer ones an exponent
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mai|mär|mrz|okt|dez"
_NUMBER_OR_DATE = re.compile(
    rf"[\W\d]*\d[\W\d]*(?:[a-z]{{1,9}}[\W\d]*)?|(?:{_MONTHS})[a-z]{{0,6}}\W*\d[\W\d]*|true|false|#.*", re.I
)
_LONGEST_NUMBER_OR_DATE = 80
_REF_START = "ref_"
_CHECKSUM_BYTES = 4


class Ref(NamedTuple):
    """What a row is about."""

    suite: str
    case: str
    key: str


def as_cell(text: str) -> str:
    """Return text on one line, with an apostrophe before anything that could start a formula."""
    return _FORMULA_START.sub("'", escape_controls(text)).strip()


def is_same_cell(cell: str, text: str) -> bool:
    """Say whether a cell holds this text. Some spreadsheets drop an apostrophe at its start."""
    return cell == text or cell.removeprefix("'") == as_cell(text).removeprefix("'")


def may_be_rewritten(text: str) -> bool:
    """Say whether a spreadsheet may save this text as another: `007` as 7, `3-4` as a date, `é` in ANSI."""
    if not text.isascii():
        return True
    text = text.strip()
    if len(text) > _LONGEST_NUMBER_OR_DATE or _PLAIN_INTEGER.fullmatch(text):
        return False
    return _NUMBER_OR_DATE.fullmatch(text) is not None


def encode_ref(ref: Ref) -> str:
    """Return a word that no spreadsheet changes. It holds all of the ref, so it outlasts today's rankings."""
    data = json.dumps(ref, separators=(",", ":")).encode()
    return _REF_START + base64.urlsafe_b64encode(_checksum(data) + data).decode().rstrip("=")


def decode_ref(cell: str) -> Ref:
    """Return the ref in a cell. Raise `InvalidValue` if the cell has been changed."""
    try:
        packed = base64.urlsafe_b64decode(cell.removeprefix(_REF_START) + "==")
    except ValueError:
        packed = b""
    data = packed[_CHECKSUM_BYTES:]
    if not data or packed[:_CHECKSUM_BYTES] != _checksum(data):
        raise InvalidValue("its `ref` has been changed. Empty that cell, and the row goes by its key.")
    return Ref(*json.loads(data))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)

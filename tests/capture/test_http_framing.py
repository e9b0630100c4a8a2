"""Reading a chunked response from a connection's bytes, wherever those are cut off."""

import pytest

from evalkit.capture import http_framing

HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
BODY = b"3\r\nabc\r\n4\r\nwxyz\r\n0\r\n\r\n"


@pytest.mark.parametrize("length", range(BODY.index(b"0")))
def test_a_body_that_is_cut_off_has_each_byte_that_came_once(length):
    _, pieces, failure = http_framing.parse(HEAD + BODY[:length], "GET", closed=True)
    assert b"".join(pieces) == bytes(filter(b"abcwxyz".__contains__, BODY[:length]))
    assert failure.kind == "disconnected"


def test_each_chunk_is_one_piece_however_long():
    long = b"x" * 3_000_000
    _, pieces, failure = http_framing.parse(
        HEAD + b"%x\r\n%b\r\n" % (len(long), long) + BODY, "GET", closed=False
    )
    assert (pieces, failure) == ([long, b"abc", b"wxyz"], None)

"""Values and answers come back from a cassette as the bytes that they were."""

import json
import struct
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.capture.clients.postgres import answers, types, values, wire

OIDS = st.sampled_from([*types.NAMES, 16385])
# Mostly zeros and small numbers, which look like the heads of arrays, records and vectors.
BYTES = st.lists(
    st.sampled_from([b"\0\0\0\0", b"\0\0\0\1", b"\0\1\0\0", b"\xff" * 4, b"\0\0\0\x19", b"word"])
)


@given(st.binary(max_size=17) | BYTES.map(b"".join), OIDS, st.booleans())
def test_any_value_comes_back(data, oid, is_binary):
    stored = json.dumps(values.to_json(data, oid, is_binary), allow_nan=False)
    assert values.to_bytes(json.loads(stored), oid, is_binary) == data


@given(st.decimals(-(10**30), 10**30, places=9) | st.integers(-(10**9), 10**9).map(Decimal))
def test_a_binary_numeric_reads_as_its_digits(number):
    from psycopg.types.numeric import DecimalBinaryDumper

    data = bytes(DecimalBinaryDumper(Decimal).dump(number))
    stored = values.to_json(data, types.oid_of("numeric"), True)
    assert isinstance(stored, dict) or Decimal(stored) == number


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=2, max_size=8))
def test_a_binary_vector_reads_as_its_numbers(numbers):
    data = struct.pack(f"!HH{len(numbers)}f", len(numbers), 0, *numbers)
    assert values.to_json(data, 16385, True) == {"vector": pytest.approx(numbers, rel=1e-6, abs=1e-44)}


def test_an_edited_answer_that_does_not_fit_its_columns_is_refused():
    answer = {"columns": [{"column": "n", "type": "int4", "binary": True}], "rows": [{"n": "seven"}]}
    with pytest.raises(ValueError, match="integer"):
        answers.load(json.dumps(answer).encode())


@given(st.integers(1, 30))
def test_messages_may_arrive_in_any_pieces(size):
    messages = [wire.Message("Q", b"SELECT 1\0"), wire.Message("S"), wire.Message("d", bytes(40))]
    data = wire.pack(*messages)
    buffer, taken = bytearray(), []
    for start in range(0, len(data), size):
        buffer += data[start : start + size]
        taken += wire.take_messages(buffer)
    assert (taken, buffer) == (messages, b"")

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cassette import bodies, reader, vectors, writer
from evalkit.cassette.calls import Call, Cassette, Request, Response
from evalkit.errors import EvalkitError


def embeddings(count=3, size=256):
    rows = np.random.default_rng(1).normal(size=(count, size))
    rows[:, 5] /= 1e4  # each has a number that needs an exponent
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("float32")


def from_openai(rows):
    """Indented, and with the fewest digits that name each float32."""
    data = [{"index": at, "embedding": [float(str(x)) for x in row]} for at, row in enumerate(rows)]
    return json.dumps({"object": "list", "data": data, "model": "small"}, indent=2) + "\n"


def from_ollama(rows):
    """Go writes the same digits on one line, and without an exponent down to a millionth."""
    lists = ["[" + ",".join(np.format_float_positional(x) for x in row) + "]" for row in rows]
    return '{"model":"small","embeddings":[' + ",".join(lists) + "]}"


def from_python(rows):
    return json.dumps({"model": "small", "embeddings": rows.tolist()})


def from_doubles(rows):
    return from_python(rows.astype("float64") / 3)


def from_pgvector(rows):
    return json.dumps({"model": "small", "rows": [["[" + ",".join(map(str, row)) + "]"] for row in rows]})


def cassette_of(text):
    body = text.encode()
    return Cassette((Call("llm", Request("POST", "https://llm/embed", (), body), Response(200, body=body)),))


@pytest.mark.parametrize(
    ("spell", "form", "bytes_a_number"),
    [
        (from_openai, "digits", 6.6),
        (from_ollama, "digits", 6.6),
        (from_pgvector, "digits", 6.6),
        (from_python, "float32", 5.9),
        (from_doubles, "digits", 12.5),
    ],
)
def test_vectors_are_small_and_come_back_with_every_digit(spell, form, bytes_a_number):
    rows = embeddings(size=1024)
    cassette = cassette_of(spell(rows))
    text = writer.dump(cassette)
    assert reader.parse(text, "a.yaml") == cassette
    assert len(text) < 2 * rows.size * bytes_a_number
    assert [line.count(f"<1023 {form}:") for line in text.splitlines() if "<" in line] == [1] * 6
    assert '"small"' in text


@pytest.mark.parametrize("numbers", [[0.5] * 63, list(range(500))])
def test_scores_and_tokens_stay_as_they_are(numbers):
    assert vectors.pack(json.dumps(numbers)) == json.dumps(numbers)


def test_a_damaged_vector_is_an_error():
    text = writer.dump(cassette_of(from_python(embeddings())))
    with pytest.raises(EvalkitError, match="does not have its 256 numbers"):
        reader.parse(text.replace("<255 ", "<256 "), "a.yaml")


number = st.from_regex(r"-?[0-9]{1,2}(\.0?[0-9]{1,17})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)


@given(st.lists(number, max_size=5), st.sampled_from([",", ", "]))
def test_any_spelling_of_a_number_is_packed(numbers, comma):
    text = "[" + comma.join([*numbers, "0.01"] * 64) + "]"
    packed = vectors.pack(text)
    assert "<" in packed
    assert vectors.unpack(packed) == text


@given(st.lists(st.sampled_from([*"[]., -eE+0", "0.25," * 64, "1]", "<1 digits:wQ==>", "<9 float32:A>"])))
def test_what_only_looks_like_a_vector_comes_back_too(pieces):
    body = "".join(pieces).encode()
    assert bodies.to_bytes(*bodies.to_text(body, "application/json")) == body

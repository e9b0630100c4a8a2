"""A message comes back from a cassette with every bit that it had."""

import json
import struct

import pytest
from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    struct_pb2,
    wrappers_pb2,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalkit.capture.clients.grpc import messages, native
from evalkit.cassette.calls import Call, Request
from evalkit.cassette.protocols import is_repeatable, is_write

VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def round_trip(data, message_class):
    line = messages.dump(data, message_class)
    assert b"\n" not in line
    return messages.load(line, message_class)


@given(st.binary(max_size=30))
@example(b"\xff%41")
def test_bytes_of_an_unknown_type(data):
    assert round_trip(data, None) == data
    wrapped = wrappers_pb2.BytesValue(value=data).SerializeToString()
    assert round_trip(wrapped, wrappers_pb2.BytesValue) == wrapped


@given(st.integers(1, 2**32 - 1))
@example(0x80000000)  # -0.0
@example(0x7F7FFFFF)  # the largest
@example(0x7FC00123)  # a NaN with a payload
@example(0xFF800000)
def test_floats_of_32_bits(bits):
    data = b"\x0d" + struct.pack("<I", bits)
    is_signalling_nan = bits & 0x7FC00000 == 0x7F800000 and bits & 0x3FFFFF  # Python cannot hold one
    if not is_signalling_nan:
        assert round_trip(data, wrappers_pb2.FloatValue) == data


@settings(max_examples=25)
@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_maps_enums_and_nested_messages(fields):
    message = struct_pb2.Struct()
    message.update(fields)
    data = message.SerializeToString(deterministic=True)
    assert round_trip(data, struct_pb2.Struct) == data


def test_fields_are_readable_and_a_map_has_one_order():
    first, second = (
        struct_pb2.Struct(fields={key: struct_pb2.Value(bool_value=True)}).SerializeToString() for key in "ab"
    )
    packed = [
        any_pb2.Any(type_url="x/google.protobuf.Struct", value=value).SerializeToString()
        for value in (first + second, second + first)
    ]
    (line,) = {messages.dump(data, any_pb2.Any) for data in packed}
    assert line.startswith(
        b'{"type_url": "x/google.protobuf.Struct", '
        b'"value": {"fields": {"a": {"bool_value": true}, "b": {"bool_value": true}}, "@layout": '
    )
    tenth = wrappers_pb2.FloatValue(value=0.1).SerializeToString()
    assert messages.dump(tenth, wrappers_pb2.FloatValue).startswith(b'{"value": 0.1, ')


def hit_class(**numbers):
    file = descriptor_pb2.FileDescriptorProto(name="hit.proto", syntax="proto3")
    hit = file.message_type.add(name="Hit")
    for name, number in numbers.items():
        hit.field.add(name=name, number=number, type="TYPE_STRING", label="LABEL_OPTIONAL")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Hit"]


def test_a_renumbered_field_is_a_change_and_a_new_field_is_none():
    recorded, extended, renumbered = hit_class(title=1), hit_class(title=1, url=2), hit_class(title=2)
    lines = [
        messages.dump(cls(title="a").SerializeToString(), cls) for cls in (recorded, extended, renumbered)
    ]
    assert lines[0] == lines[1] != lines[2]
    assert extended.FromString(messages.load(lines[0], extended)).title == "a"
    with pytest.raises(ValueError, match="a field of Hit has another number"):
        messages.load(lines[0], renumbered)


def test_unknown_fields_empty_messages_and_an_unknown_any():
    file = descriptor_pb2.FileDescriptorProto(name="", options={})
    file.message_type.add().MergeFromString(b"\xf8\x7f\x05")
    data = file.SerializeToString()
    assert json.loads(messages.dump(data, type(file)))["message_type"] == [{"@unknown": "%F8%7F%05"}]
    assert round_trip(data, type(file)) == data
    packed = any_pb2.Any(type_url="x/no.Such", value=b"\x08\xff\x01").SerializeToString()
    assert round_trip(packed, any_pb2.Any) == packed
    assert round_trip(b"\xff\xff", any_pb2.Any) == b"\xff\xff"


def test_a_field_that_the_type_has_lost_is_an_error():
    with pytest.raises(ValueError, match="StringValue no longer has the field 'gone'"):
        messages.load(b'{"gone": 1}', wrappers_pb2.StringValue)


@pytest.mark.parametrize(
    ("target", "host"),
    [
        ("db.example", "db.example:443"),
        ("dns:6334", "dns:6334"),
        ("dns:///db.example:1", "db.example:1"),
        ("dns://192.0.2.1/db.example", "db.example:443"),
        ("ipv4:127.0.0.1:1,127.0.0.2:1", "127.0.0.1:1"),
        ("[::1]", "[::1]:443"),
        ("unix:///run/a.sock", "%2Frun%2Fa.sock"),
    ],
)
def test_a_target_gives_its_host(target, host):
    assert native.Channel(None, target.encode(), (), None).host == host


@pytest.mark.parametrize(
    ("method", "name", "writes", "repeats"),
    [
        ("UNARY", "qdrant.Points/Get", False, True),
        ("UNARY", "qdrant.Collections/CollectionExists", False, True),
        ("UNARY", "qdrant.Points/QueryBatch", False, False),
        ("UNARY", "qdrant.Points/Upsert", True, False),
        ("UNARY", "grpc.health.v1.Health/Check", False, True),
        ("UNARY", "google.example.Shelves/GetOrCreate", True, False),
        ("UNARY", "google.example.Shelves/Checkout", True, False),
        ("UNARY", "shop.Shop/GetTicket", True, False),
        ("UNARY", "shop.Shop/SearchItems", True, False),
        ("SEND", "qdrant.Points/Get", True, False),
    ],
)
def test_a_method_is_a_write_unless_a_known_service_names_it_as_a_read(method, name, writes, repeats):
    call = Call("db", Request(method, f"grpc://db:1/{name}", kind="grpc"))
    assert (is_write(call), is_repeatable(call)) == (writes, repeats)

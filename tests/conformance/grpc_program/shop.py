"""The message and the methods of a made-up gRPC service."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto
FILE = descriptor_pb2.FileDescriptorProto(name="shop.proto", package="shop", syntax="proto3")
FILE.message_type.add(name="Note").field.extend(
    [
        Field(name="text", number=1, type=Field.TYPE_STRING),
        Field(name="delay", number=2, type=Field.TYPE_FLOAT),
        Field(name="password", number=3, type=Field.TYPE_STRING),
        Field(name="blob", number=4, type=Field.TYPE_BYTES),
    ]
)
POOL = descriptor_pool.DescriptorPool()
POOL.Add(FILE)
Note = message_factory.GetMessageClass(POOL.FindMessageTypeByName("shop.Note"))

SHAPES = {"Ask": "unary_unary", "Spell": "unary_stream", "Join": "stream_unary", "Chat": "stream_stream"}


class Stub:
    def __init__(self, channel):
        for name, shape in SHAPES.items():
            method = getattr(channel, shape)(f"/shop.Shop/{name}", Note.SerializeToString, Note.FromString)
            setattr(self, name, method)
        self.Reverse = channel.unary_unary("/shop.Shop/Reverse")

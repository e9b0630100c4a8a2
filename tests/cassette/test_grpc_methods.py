"""Which gRPC methods may change places, and be repeated."""

import pytest

from evalkit.cassette import protocols
from evalkit.cassette.calls import Call, Request


@pytest.mark.parametrize(
    ("method", "is_write", "is_repeatable"),
    [
        ("shop.Shop/GetTicket", True, False),
        ("shop.Shop/SearchItems", True, False),
        ("qdrant.Points/Get", False, True),
        ("qdrant.Collections/CollectionExists", False, True),
        ("qdrant.Points/Query", False, False),
        ("qdrant.Points/Upsert", True, False),
        ("grpc.health.v1.Health/Check", False, True),
        ("google.example.Shelves/GetOrCreateShelf", True, False),
    ],
)
def test_only_known_services_have_reads(method, is_write, is_repeatable):
    call = Call("engine", Request("UNARY", f"grpc://localhost:6334/{method}", (), b"{}", "grpc"))
    assert (protocols.is_write(call), protocols.is_repeatable(call)) == (is_write, is_repeatable)

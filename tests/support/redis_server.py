"""The examples' redis-server, on a free port."""

import socket

import pytest
import redis

from examples.databases import redis_server

needs_redis = pytest.mark.skipif(not redis_server.PROGRAM, reason="redis-server is not on PATH")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer(redis_server.RedisServer):
    def __init__(self, *options, port=None, **more):
        super().__init__(*options, port=port or free_port(), **more)

    def client(self, **options):
        return redis.Redis.from_url(self.url, **options)

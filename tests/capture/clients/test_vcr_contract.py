"""What `clients/http_client.py` relies on in vcrpy and urllib3, private names included."""

import http.client
import subprocess
import sys

import urllib3

from evalkit.capture.clients.http_client import SKIP_HEADER
from evalkit.capture.clients.vcr_stub import VCRConnection


class Stub(VCRConnection):
    _baseclass, _protocol = http.client.HTTPSConnection, "https"

    def __init__(self):
        self.__dict__.update(real_connection=self._baseclass("a.test", 8443), _sock=None)


def test_a_request_is_gathered_and_not_sent():
    stub = Stub()
    stub.request("POST", "/x?q=1", "é", {"A": "b"})
    gathered = stub._vcr_request
    assert (gathered.method, gathered.uri) == ("POST", "https://a.test:8443/x?q=1")
    assert gathered.body == "é".encode()
    assert stub._url(gathered.uri) == "/x?q=1"
    assert stub.real_connection.sock is None


def test_a_request_in_parts_is_gathered_through_a_tunnel():
    stub = Stub()
    stub.set_tunnel("b.test", 443)
    stub.putrequest("PUT", "/x")
    stub.endheaders(b"one")
    stub.send(b"two")
    assert (stub._vcr_request.uri, stub._vcr_request.body) == ("https://b.test/x", b"onetwo")


def test_attributes_reach_the_real_connection():
    stub = Stub()
    stub.timeout = 3
    assert (stub.real_connection.timeout, stub.host) == (3, "a.test")


def test_urllib3_marks_an_unsent_header_as_we_expect():
    assert urllib3.util.SKIP_HEADER == SKIP_HEADER


def test_the_stub_loads_no_client_and_leaves_vcr_whole():
    code = """if True:
        import sys, evalkit.capture.clients.vcr_stub
        print(sorted({"aiohttp", "httpx", "botocore", "vcr"} & sys.modules.keys()))
        import vcr
        print(callable(vcr.use_cassette))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["[]", "True"]

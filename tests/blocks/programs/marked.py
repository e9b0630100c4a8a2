"""A user's tests with the marker and the fixture. Four of them send $WORD."""

import json
import os
import unittest
from contextlib import suppress
from urllib.parse import quote
from urllib.request import urlopen

import pytest


def search(word):
    with urlopen(f"{os.environ['URL']}/search?q={quote(word)}") as response:
        return response.read().decode()


@pytest.fixture
def logged_in():
    search("in")
    yield
    search("out")


@pytest.mark.cassette
@pytest.mark.parametrize("word", ["tea", "Tea", "a/b", "a:b", "../茶", "x" * 300], ids=str)
def test_ids(word):
    assert json.loads(search(word)) == {"q": word}


@pytest.mark.cassette("named")
def test_with_fixtures(logged_in, cassette):
    assert [request.url[-4:] for request in cassette.requests] == ["q=in"]


def test_fixture_alone(cassette):
    assert "alone" in search("alone")


@pytest.mark.cassette(ignore_request=["q"])
class TestShop:
    @pytest.mark.cassette(not_secrets=["q"])
    def test_in_class(self):
        assert search(os.urandom(4).hex())

    def test_swallows(self):
        search("the same name as below")


@pytest.mark.cassette
def test_swallows():
    with suppress(Exception):
        search(os.environ["WORD"])


@pytest.mark.cassette
def test_asserts():
    assert os.environ["WORD"] in search(os.environ["WORD"])


@pytest.mark.cassette
def test_skips():
    if os.environ["WORD"] not in search(os.environ["WORD"]):
        pytest.skip("the engine is down")


@pytest.mark.cassette
class OldStyle(unittest.TestCase):
    def test_case(self):
        self.assertIn(os.environ["WORD"], search(os.environ["WORD"]))

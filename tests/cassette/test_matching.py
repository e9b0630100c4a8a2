"""The matching rule, and `ignore_request`."""

import json

import pytest

from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.matching import Matcher, describe_request, engine_of, request_key
from evalkit.cassette.unmatched import without_noise
from evalkit.model import Engine


def post(body=b"", url="https://a.test/x", **headers):
    return Request(
        "POST", url, tuple((name.replace("_", "-"), value) for name, value in headers.items()), body
    )


def key(request, *ignored):
    return request_key(without_noise(request), ignored)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (post(url="https://a.test/x?a=1&b=2"), post(url="https://A.test:443/x?b=2&a=1")),
        (post(url="https://a.test/x?q=a+b"), post(url="https://a.test/x?q=a%20b")),
        (post(b'{"a": 1, "b": "\\u4e2d"}'), post('{"b":"中","a":1}'.encode())),
        (post(b"a=1&b=2"), post(b"b=2&a=1")),
        (
            post(User_Agent="a", Idempotency_Key="1", traceparent="1", Accept="*/*"),
            post(X_Stainless_OS="Linux"),
        ),
        (post(Authorization="Bearer __SECRET_A__"), post(authorization="Bearer __SECRET_A__")),
        (
            post(b"--one\r\nx\r\n--one--", Content_Type="multipart/form-data; boundary=one"),
            post(b"--two\r\nx\r\n--two--", Content_Type='multipart/form-data; boundary="two"'),
        ),
    ],
)
def test_same_request(one, other):
    assert key(one) == key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (post(b'{"a": 1}'), post(b'{"a": true}')),
        (post(b'{"a": 1}'), post(b'{"a": 1.0}')),
        (post(b'{"a": [1, 2]}'), post(b'{"a": [2, 1]}')),
        (post(url="https://a.test/x?a=1&a=2"), post(url="https://a.test/x?a=2&a=1")),
        (post(url="https://a.test/x?q=%d6%d0"), post(url="https://a.test/x?q=%ce%c4")),
        (post(url="http://a.test/x"), post(url="https://a.test/x")),
        (post(Accept_Language="de"), post(Accept_Language="fr")),
        (post(Authorization="Bearer __SECRET_A__"), post()),
        (post(Authorization="Bearer __SECRET_A__"), post(Authorization="Bearer __SECRET_B__")),
        (post(Authorization="Bearer __SECRET_A__"), post(Authorization="Token __SECRET_A__")),
        (post(Authorization="Bearer __SECRET_A__"), post(Authorization="Bearer None")),
        (post(Cookie="sid=__SECRET_a__; region=us"), post(Cookie="sid=__SECRET_a__; region=de")),
        (post(b"\xff\x01"), post(b"\xff\x02")),
        (post(b"{}"), post(b"")),
    ],
)
def test_another_request(one, other):
    assert key(one) != key(other)


def test_ignored_fields_are_left_out_wherever_they_appear():
    def request(n, kept=0):
        body = b'{"meta": {"nonce": %d, "at": %d}, "at": %d}' % (n, n, kept)
        return post(body, f"https://a.test/x?nonce={n}", Nonce=str(n))

    assert key(request(1), "nonce", "meta.at") == key(request(2), "nonce", "meta.at")
    assert key(request(1), "nonce", "meta.at") != key(request(1, kept=1), "nonce", "meta.at")


CHAT = {"a": 1, "id": 2, "messages": [{"id": 3, "a": 4}, {"id": 5}]}


@pytest.mark.parametrize(
    ("entry", "body", "kept"),
    [
        ("messages[*].id", CHAT, {"a": 1, "id": 2, "messages": [{"a": 4}, {}]}),
        ("$.messages[*].id", CHAT, {"a": 1, "id": 2, "messages": [{"a": 4}, {}]}),
        ("messages.*.id", CHAT, {"a": 1, "id": 2, "messages": [{"a": 4}, {}]}),
        ("messages[0].id", CHAT, {"a": 1, "id": 2, "messages": [{"a": 4}, {"id": 5}]}),
        ("$.a", CHAT, {"id": 2, "messages": [{"id": 3, "a": 4}, {"id": 5}]}),
        ('$["a*"]', {"a*": 1, "ab": 2}, {"ab": 2}),
    ],
)
def test_an_ignored_path_starts_at_the_top_in_either_spelling(entry, body, kept):
    assert describe_request(post(json.dumps(body).encode()), [entry])["body"] == kept


@pytest.mark.parametrize(
    ("entry", "body", "kept"),
    [
        ("id", CHAT, {"a": 1, "messages": [{"a": 4}, {}]}),
        ("*_at", {"sent_at": 1, "meta": {"seen_at": 2, "at": 3}}, {"meta": {"at": 3}}),
        ("meta.t*", {"ts": 1, "meta": {"ts": 2, "id": 3}}, {"ts": 1, "meta": {"id": 3}}),
        ("id[12]", {"meta": {"id1": 1, "id2": 2, "id3": 3}}, {"meta": {"id3": 3}}),
        ("filter[date]", {"meta": {"filter[date]": 1, "date": 2}}, {"meta": {"date": 2}}),
        ("user.id", {"user.id": 1, "id": 2}, {"id": 2}),
    ],
)
def test_an_ignored_entry_may_be_a_bare_name_a_glob_or_a_literal_key(entry, body, kept):
    assert describe_request(post(json.dumps(body).encode()), [entry])["body"] == kept


def test_an_ignored_name_with_brackets_or_a_glob_covers_parameters_and_headers():
    url = "https://a.test/x?filter%5Bdate%5D=1&filter%5Blang%5D=en"
    description = describe_request(post(url=url, X_Run_Id="1", X_Team="a"), ["filter[date]", "X-Run-*"])
    assert description["query"] == {"filter[lang]": "en"}
    assert description["headers"] == {"x-team": "a"}


def test_the_four_steps_of_the_rule():
    tall, short = post(b"how tall is the tower"), post(b"who wrote this book")
    answers = [(tall, b"first"), (short, b"other"), (tall, b"second")]
    matcher = Matcher(Call("a", request, Response(200, body=body)) for request, body in answers)
    played = [matcher.play("a", tall) for _ in range(3)]
    assert [(call.response.body, note) for call, note in played] == [
        (b"first", None),
        (b"second", None),
        (b"second", "extra_attempts"),
    ]
    changed = post(b"who wrote that book")
    assert matcher.play("a", changed) == (None, "not_recorded")
    assert matcher.nearest("a", changed).request == short
    assert [call.request for call in matcher.unplayed()] == [short]
    assert matcher.nearest("a", post(b"how tall is that tower")).response.body == b"second"
    assert matcher.nearest("a", post(url="https://a.test/y")) is None
    assert matcher.nearest("b", changed) is None


def test_engines_are_hosts_or_the_longest_named_prefix():
    engines = {"site": Engine("https://a.test"), "api": Engine("https://a.test/api")}
    urls = [
        "https://a.test/api?q=1",
        "https://a.test:443/x",
        "https://a.test.evil.test/",
        "http://u:p@b.test:81/",
    ]
    assert [engine_of(url, engines) for url in urls] == ["api", "site", "a.test.evil.test", "b.test:81"]


def test_a_host_header_counts_only_where_it_names_another_host():
    def stored(url, host):
        return without_noise(Request("GET", url, (("Host", host),)), mark_demanded=True).headers

    assert stored("http://A.test:80/", "a.test") == stored("http://[::1]:81/", "[::1]:81") == ()
    assert stored("http://gateway.test/", "shop.test") == (("Host", "shop.test"),)

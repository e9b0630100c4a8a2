import pytest

from evalkit.cassette.calls import Call, Request, Response
from evalkit.cassette.matching import Matcher, engine_of, request_key, without_noise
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
        (post(Authorization="Bearer __SECRET_A__"), post(authorization="Bearer __SECRET_B__")),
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
        (post(Authorization="Bearer __SECRET_A__"), post(Authorization="Bearer None")),
        (post(Cookie="sid=__SECRET_a__; region=us"), post(Cookie="sid=__SECRET_a__; region=de")),
        (post(b"\xff\x01"), post(b"\xff\x02")),
        (post(b"{}"), post(b"")),
    ],
)
def test_another_request(one, other):
    assert key(one) != key(other)


def test_ignored_fields_are_left_out_wherever_they_stand():
    def request(n, kept=0):
        body = b'{"meta": {"nonce": %d, "at": %d}, "at": %d}' % (n, n, kept)
        return post(body, f"https://a.test/x?nonce={n}", Nonce=str(n))

    assert key(request(1), "nonce", "meta.at") == key(request(2), "nonce", "meta.at")
    assert key(request(1), "nonce", "meta.at") != key(request(1, kept=1), "nonce", "meta.at")


def test_the_four_steps_of_the_rule():
    tall, short = post(b"how tall is the tower"), post(b"who wrote this book")
    answers = [(tall, b"first"), (short, b"other"), (tall, b"second")]
    matcher = Matcher(Call("a", request, Response(200, body=body)) for request, body in answers)
    played = [matcher.same("a", tall) for _ in range(3)]
    assert [(call.response.body, note) for call, note in played] == [
        (b"first", None),
        (b"second", None),
        (b"second", "extra_attempts"),
    ]
    changed = post(b"who wrote that book")
    assert matcher.same("a", changed) == (None, "not_recorded")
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

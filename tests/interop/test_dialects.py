"""What each tool's way of storing a call reads as."""

import base64
import gzip
import json
import zlib

import brotli
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from interop.sample_files import URL, calls_of, entry, har, import_text, interaction, vcr

from evalkit.cassette import store
from evalkit.interop import tagged_yaml

PACKED = gzip.compress(b"hi" * 50, mtime=0)
SHA = "ab" * 20


def encoded(encoding, body):
    return vcr(interaction(headers={"Content-Encoding": [encoding]}, body={"string": body}))


def b64(data):
    return base64.b64encode(data).decode()


def cassetter(body):
    return f"""version: 1
interactions:
- request: {{method: GET, uri: "{URL}", headers: {{}}, body: {{type: none}}}}
  response:
    status: 200
    headers: {{}}
    body: {body}
"""


def sending(body, headers="{}"):
    return f"""interactions:
- request:
    method: POST
    uri: {URL}
    headers: {headers}
    body: {body}
  response: {{status: {{code: 200, message: OK}}, headers: {{}}, body: {{string: ''}}}}
"""


GBK = {"Content-Type": "text/html; charset=gbk"}
GZIP = {"Content-Encoding": "gzip"}
ANSWERS = [
    (encoded("gzip", PACKED), b"hi" * 50),
    (encoded("gzip", "undone"), b"undone"),
    (encoded("gzip", b"\xff undone"), b"\xff undone"),
    (encoded("br", brotli.compress(b"hi" * 50)), b"hi" * 50),
    (encoded("br", "undone"), b"undone"),
    (encoded("deflate", zlib.compress(b"hi")), b"hi"),
    (vcr(interaction(body={"string": ""})), b""),
    (vcr(interaction(body={"string": "007"})), b"007"),
    (vcr(interaction({"method": "HEAD"}, headers={"Content-Length": 9}, body={"string": None})), b""),
    (
        vcr(interaction(parsed_body={"a": ["12e45", "no", 1e22, None]})),
        b'{"a": ["12e45", "no", 1e+22, null]}',
    ),
    (
        cassetter("{type: json, content: {d: 2024-01-01, h: 12:30, e: 1.0e-7}}"),
        b'{"d": "2024-01-01", "h": "12:30", "e": 1e-07}',
    ),
    (cassetter("{type: json, content: null}"), b"null"),
    (cassetter('{type: binary, content: "0089"}'), b"\0\x89"),
    (cassetter("{type: binary, content: 1234}"), b"\x12\x34"),
    (cassetter("{type: text, content: hi}"), b"hi"),
    (cassetter("{type: none}"), b""),
    (har(entry(text=b64(b"\0\xff"), encoding="base64")), b"\0\xff"),
    (har(entry(size=0)), b""),
    (har(entry(headers=GBK, text="中文", size=4)), "中文".encode("gbk")),
    (har(entry(headers=GBK, text="中文")), "中文".encode("gbk")),
    (har(entry(headers=GBK, text="中文", size=6)), "中文".encode()),
    (har(entry(mimeType="text/html", text="<meta charset=sjis>あ")), "<meta charset=sjis>あ".encode("sjis")),
    (har(entry(mimeType="application/json", text='"charset=gbk 中"')), '"charset=gbk 中"'.encode()),
    (
        har(entry(headers=GZIP, text=json.dumps([PACKED[:9].hex(), PACKED[9:].hex()]), _isBinary=True)),
        b"hi" * 50,
    ),
    (har(entry(headers=GZIP, text=json.dumps([b64(PACKED)]), encoding="base64")), b"hi" * 50),
    (har(entry(_file=f"{SHA}.bin")), b"beside"),
]


@pytest.mark.parametrize(("text", "body"), ANSWERS, ids=range(len(ANSWERS)))
def test_a_response_body(project, text, body):
    project.write(f"{SHA}.bin", "beside")
    assert calls_of(import_text(project, text))[0].response.body == body


FORM = "application/x-www-form-urlencoded"
REQUESTS = [
    (sending("{q: tea, n: 2}"), b'{"q": "tea", "n": 2}'),
    (sending("{q: [a b, c]}", f"{{Content-Type: [{FORM}]}}"), b"q=a+b&q=c"),
    (sending("!!python/object/new:_io.BytesIO {state: !!python/tuple [!!binary aGk=, 0, null]}"), b"hi"),
    (sending("!!python/object/apply:builtins.iter {args: [[!!binary aGk=, '!']], state: 0}"), b"hi!"),
    (sending("hi", "{? !!python/object/new:multidict._multidict.istr [Accept] : [x]}"), b"hi"),
    (
        har(entry({"postData": {"mimeType": FORM, "params": [{"name": "q", "value": "a&b"}]}}, text="")),
        b"q=a%26b",
    ),
]


@pytest.mark.parametrize(("text", "body"), REQUESTS, ids=range(len(REQUESTS)))
def test_a_request_body(project, text, body):
    assert calls_of(import_text(project, text))[0].request.body == body


UNUSABLE = [
    (vcr(interaction(body={"string": None})), "lacks the response's body"),
    (vcr(interaction(body={})), "lacks the response's body"),
    (vcr(interaction(headers={"Content-Length": ["9"]}, body={"string": ""})), "lacks the response's body"),
    (vcr(interaction({"method": "PUT", "headers": {"Content-Length": "9"}})), "lacks the body of this PUT"),
    (vcr(interaction(parsed_body={"a": b"\xff"})), "holds binary data"),
    (vcr(interaction(parsed_body={"a": "HERE"})).replace("HERE", "!secret x"), "holds a value tagged"),
    (encoded("gzip", PACKED[:-6]), "not complete gzip"),
    (encoded("compress", b"\x1f\x9d\x90"), "not complete compress"),
    (sending("!!python/object/apply:os.mkdir [ran]"), "tagged 'python/object/apply:os.mkdir'"),
    (cassetter("{type: protobuf, content: ab}"), "cannot be understood"),
    ("version: 1\ngrpc_interactions: [{request: {}}]", "gRPC calls cannot be imported"),
    (har(entry(size=120)), "lacks the response's body"),
    (har(entry(size=120, text="")), "lacks the response's body"),
    (har(entry(size=-1)), "lacks the response's body"),
    (har(entry(size=0, headers={"Content-Length": "5"})), "lacks the response's body"),
    (har(entry(size=5000, text="the start")), "cut off"),
    (har(entry(size=3, text="a\ufffdb")), "lost some of its bytes"),
    (har(entry(text="not base64!", encoding="base64")), "not in the `encoding`"),
    (har(entry(status=0, size=0)), "failed or was blocked"),
    (har(entry(status=101, size=0)), "WebSocket"),
    (har(entry({"url": "data:text/plain,hi"}, text="hi")), "not an HTTP call"),
    (har(entry({"method": "POST", "bodySize": 40}, text="hi")), "lacks the request's body"),
    (har(entry(_file=f"{SHA}.bin")), "not one of Playwright's files"),
    (har(entry(_file="evalkit.toml")), "not one of Playwright's files"),
    (har(entry(_file=f"../{SHA}.bin")), "not one of Playwright's files"),
]


@pytest.mark.parametrize(("text", "why"), UNUSABLE, ids=range(len(UNUSABLE)))
def test_a_body_that_is_not_there_is_reported_and_never_taken_as_empty(project, monkeypatch, text, why):
    monkeypatch.chdir(project.root)
    project.write(f"../{SHA}.bin", "elsewhere")
    assert why in import_text(project, text).refused[0]
    assert sorted(path.name for path in project.root.iterdir()) == ["evalkit.toml", "one.yaml"]


def test_a_retry_does_not_answer_for_the_attempt_that_was_left_out(project):
    done = import_text(
        project, har(entry(status=0), entry(text="retry"), entry({"url": URL + "2"}, text="x"))
    )
    assert [call.request.url for call in calls_of(done)] == [URL + "2"]
    assert len(done.cases[0].left_out) == 2


def test_a_browsers_entries_become_what_a_client_can_read(project):
    headers = {":status": "200", "Link": "<a>\n<b>", "X-Name": "中"}
    later = entry({"url": URL + "/茶 x#top"}, headers, text="2") | {"startedDateTime": "2024-03-01T12:00:01Z"}
    earlier = entry({"url": URL + "/茶 x"}, {"Location": "/"}, 302, size=9)
    done = import_text(project, har(later, earlier | {"startedDateTime": "2024-03-01T20:00:00+08:00"}))
    first, second = calls_of(done)
    assert (first.response.status, second.request.url) == (302, URL + "/%E8%8C%B6%20x")
    assert second.response.headers == (("Link", "<a>"), ("Link", "<b>"), ("X-Name", "ä¸\xad"))
    assert store.load(done.cases[0].path).recorded == "2024-03-01T12:00:00.000Z"
    assert "redirect" in done.cases[0].notes[0]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.text("0.e+-:_x1"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(JSON)
def test_what_pyyaml_dumps_reads_back_the_same(value):
    assert json.dumps(tagged_yaml.load(yaml.dump(value, sort_keys=False), "f")) == json.dumps(value)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.binary() | st.text().map(str.encode))
def test_any_body_survives(project, body):
    for text in (encoded("gzip", gzip.compress(body)), har(entry(text=b64(body), encoding="base64"))):
        assert calls_of(import_text(project, text, force=True))[0].response.body == body

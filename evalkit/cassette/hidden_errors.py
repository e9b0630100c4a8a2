"""Reads the errors that an engine reports under a status of success."""

import re
from collections.abc import Sequence

from evalkit.cassette import aws_stream, decode
from evalkit.cassette.calls import Call, Response, header
from evalkit.cassette.model_apis.events import aws_events, json_lines, server_events
from evalkit.model import Json

_SUCCESS = range(200, 300)
_NO_CONTENT = 204

# Forms of a body, as messages name them.
_DATA = "data"
_EMPTY = "an empty body"
_CUT_OFF = "a body that was cut off"

# Names are compared in lower case, and without `_`, `-` or spaces.
_ERROR_FIELDS = (
    "error",
    "err",
    "errormessage",
    "errormsg",
    "errorcode",
    "errcode",
    "errno",
    "exception",
    "fault",
)
_SUCCESS_FIELDS = ("success", "succeeded", "ok")
_STATUS_FIELDS = ("status", "statuscode", "code", "stat", "result", "type", "object", "finishreason")
_NO_ERROR = ("", "0", "200", "false", "none", "null", "ok", "success")

_FAILED_STATUS = (
    r"(response\.|unknown_|internal_|server_)?(error|fail|failed|failure)|unavailable|timeout"
    r"|over_(query|daily)_limit|request_denied|40[1378]|429|50[0234]"
)
_NO_HITS = r"\b(no|any|zero)[ _](results?|match(es)?|hits)\b|nothing found"
_ERROR_EVENT = rb"(?m)^event: ?error\s*$"
_HTML_START = rb"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|h1|!--)"
_TITLE = rb"(?i)<title[^>]{0,100}>([^<]{0,200})"
_ERROR_TITLE = (
    rb"(?i)(under|for|scheduled) maintenance|(service|temporarily) unavailable|bad gateway|gateway time"
    rb"|server error|too many requests|access denied|just a moment|attention required|are you a robot"
)
_PAGE_START_BYTES = 8192


def reported_error(call: Call) -> str | None:
    """Return how a successful answer says that it is an error, in a few words with none of its values."""
    response = _successful_response(call)
    if response is None:
        return None
    if _is_html(response):
        title = re.search(_TITLE, response.body[:_PAGE_START_BYTES])
        return "an error page" if title and re.search(_ERROR_TITLE, title[1]) else None
    events = _events(response)
    if events:
        has_error = re.search(_ERROR_EVENT, response.body) or any(map(_error_in, events))
        return "an error in the stream" if has_error else None
    return _error_in(decode.read(response).value)


def wrong_form(call: Call, earlier: Sequence[Call]) -> str | None:
    """Return what a successful answer is, if that is not the kind of body that the earlier ones had."""
    form = _form_of(call)
    if form is None or form == _DATA:
        return None
    good_forms = {_form_of(each) for each in earlier if not each.outage} - {None}
    if not good_forms:
        return form if any(each.outage == form for each in earlier) else None
    if form in good_forms:
        return None
    return form if form in (_EMPTY, _CUT_OFF) or good_forms == {_DATA} else None


def _form_of(call: Call) -> str | None:
    """Return what kind of body a successful HTTP answer has. It is None for other calls."""
    response = _successful_response(call)
    if response is None or call.kind != "http" or response.status == _NO_CONTENT:
        return None
    if call.failure:
        return None if call.failure.kind == "abandoned" else _CUT_OFF
    if not response.body.strip():
        return _EMPTY
    if _is_html(response):
        return "an HTML page"
    is_data = _events(response) or not isinstance(decode.read(response).value, str)
    return _DATA if is_data else "plain text"


def _successful_response(call: Call) -> Response | None:
    response = call.response
    if response is None or response.opaque:
        return None
    return response if call.kind in ("function", "sql") or response.status in _SUCCESS else None


def _is_html(response: Response) -> bool:
    """Go by the body first, since many servers call their JSON `text/html`."""
    start = response.body[:_PAGE_START_BYTES].lstrip()
    if re.match(_HTML_START, start):
        return True
    return start.startswith(b"<") and "html" in header(response.headers, "content-type").lower()


def _events(response: Response) -> list[Json]:
    """Return the events of a stream, as they came. A model's assembled answer leaves its errors out."""
    if aws_stream.is_stream(response.body):
        return aws_events(response.body)
    text = response.body.decode(errors="replace").lstrip()
    if text.startswith(("data:", "event:", "id:", ":")):
        return server_events(text)
    if re.match(r"\{.*\}\s*\n\{", text):
        return json_lines(text) or []
    return []


def _error_in(value: Json) -> str | None:
    if isinstance(value, list):  # the answers to a batch, or else records that may be about errors
        return _error_in_object(value[0]) if value and all(map(_error_in_object, value)) else None
    return _error_in_object(value)


def _error_in_object(value: Json) -> str | None:
    if not isinstance(value, dict):
        return None
    fields = {re.sub(r"[ _-]", "", name.lower()): child for name, child in value.items()}
    if _says_no_hits(fields):
        return None
    if any(_is_error(fields.get(name)) for name in _ERROR_FIELDS):
        return "an error in the body"
    if _has_errors_and_no_data(fields):
        return "errors and no data"
    if any(fields.get(name) is False for name in _SUCCESS_FIELDS):
        return "a body that says it failed"
    if any(_is_failed_status(fields.get(name)) for name in _STATUS_FIELDS):
        return "a body that says it failed"
    return _search_failure(fields)


def _search_failure(fields: dict[str, Json]) -> str | None:
    """Read what Elasticsearch, OpenSearch, Solr and SearXNG say about a search that they did not finish."""
    if fields.get("timedout") is True or _field_of(fields.get("responseheader"), "partialResults") is True:
        return "a search that timed out"
    if _field_of(fields.get("shards"), "failed"):
        return "failed shards"
    if fields.get("unresponsiveengines") and not fields.get("results"):
        return "errors and no data"
    searches = fields.get("responses")
    if isinstance(searches, list):
        return next(filter(None, map(_error_in_object, searches)), None)
    return None


def _says_no_hits(fields: dict[str, Json]) -> bool:
    messages = [fields.get(name) for name in (*_ERROR_FIELDS, "message")]
    return any(isinstance(text, str) and re.search(_NO_HITS, text, re.IGNORECASE) for text in messages)


def _is_error(value: Json) -> bool:
    if isinstance(value, dict):
        has_code_of_success = value.get("code") in (0, "0", 200, "200")
        return any(value.values()) and not has_code_of_success
    if isinstance(value, float):  # a measure, such as a margin of error
        return False
    return bool(value) and str(value).lower() not in _NO_ERROR


def _is_failed_status(value: Json) -> bool:
    return isinstance(value, str | int) and bool(re.fullmatch(_FAILED_STATUS, str(value), re.IGNORECASE))


def _has_errors_and_no_data(fields: dict[str, Json]) -> bool:
    others = [value for name, value in fields.items() if name not in ("errors", "extensions", "meta")]
    return bool(fields.get("errors")) and not any(map(_has_content, others))


def _has_content(value: Json) -> bool:
    if isinstance(value, dict):
        return any(child is not None for child in value.values())
    return isinstance(value, list) and bool(value)


def _field_of(value: Json, name: str) -> Json:
    return value.get(name) if isinstance(value, dict) else None

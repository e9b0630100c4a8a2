"""`record --missing` keeps the draws that the kept calls hold, and sends no key twice."""

import re
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.project import Project
from support.server import Response, Server

pytestmark = pytest.mark.large

PROGRAMS = Path(__file__).with_name("programs")
LONG_AGO = "2020-02-03"
ALLOWED_SKEW = 900  # seconds

# A case → the steps that `record --missing` must send.
SENT = {
    "an_id_and_an_example": ["edited"],
    "the_edit_comes_first": ["edited"],
    "keys_in_headers": ["edited"],
    "a_session": ["edited"],
    "a_chain": ["edited", "second", "third"],
    "in_threads": ["edited"],
    "a_kept_id_as_a_key": ["first", "edited"],
    "a_key_from_random": ["first", "edited"],
    "a_uuid_from_random": ["edited"],
    "a_key_of_unknown_make": ["edited"],
    "a_nonce_from_random": ["first", "edited"],
    "a_short_nonce_by_name": ["first", "edited"],
    "a_request_id_from_random": ["first", "edited"],
    "a_nonce_from_a_kept_id": ["first", "edited"],
    "a_constant_like_a_nonce": ["edited"],
    "signed_by_a_library": ["edited"],
    "signed_by_hand": ["edited"],
    "dated_and_signed_by_hand": ["edited", "first", "edited"],
}


def answer(request):
    signed_at = float(request.headers.get("Signature", time.time()))
    if "X-Amz-Date" in request.headers:
        signed_at = datetime.fromisoformat(request.headers["X-Amz-Date"]).timestamp()
    if abs(signed_at - time.time()) > ALLOWED_SKEW:
        return Response({"error": "expired"}, 403)
    return {"word": request.json().get("word")}


def backdate(project):
    """Make the cassettes look as if they had been recorded long ago."""
    for path in project.root.glob("cassettes/s/*.yaml"):
        path.write_text(re.sub(r"\d{4}-\d\d-\d\d(?![\da-f-])", LONG_AGO, path.read_text("utf-8")), "utf-8")


def steps(requests, case):
    return [request.path.split("/")[2] for request in requests if request.path.startswith(f"/{case}/")]


def sent_by(server, project, *args):
    count = len(server.requests)
    project.evalkit("record", "-j1", *args, env={"URL": server.url})
    return server.requests[count:]


def assert_no_key_twice(requests):
    keys = [request.headers["Idempotency-Key"] for request in requests]
    keys += [request.headers["X-Request-Id"] for request in requests]
    keys += [request.json().get(name) for request in requests for name in ("once", "nonce")]
    keys = list(filter(None, keys))
    assert len(keys) == len(set(keys))


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reuse"))
    program = (PROGRAMS / "steps_that_draw.py").read_text("utf-8")
    with Server({"*": answer}) as server:
        cases = [{"id": name, "input": name} for name in SENT]
        project.pipeline(program, cases, f'engines.asked = "{server.url}/a_session/edited"')
        sent_by(server, project)
        backdate(project)
        project.edit("app.py", '"old"', '"new"')
        first = sent_by(server, project, "--missing")
        files = {path: path.read_bytes() for path in project.root.glob("cassettes/s/*.yaml")}
        unedited = sent_by(server, project, "--missing")
        changed_files = [path.name for path, data in files.items() if path.read_bytes() != data]
        project.edit("app.py", '"new"', '"newer"')
        again = sent_by(server, project, "--missing", "--case=a_session", "--case=signed_by_a_library")
        refreshed = sent_by(server, project, "--engine=asked", "--case=a_session")
    return SimpleNamespace(
        every=server.requests,
        first=first,
        unedited=unedited,
        changed_files=changed_files,
        again=again,
        refreshed=refreshed,
    )


@pytest.mark.parametrize("case", SENT)
def test_only_what_must_be_sent_is_sent(edited, case):
    assert steps(edited.first, case) == SENT[case]


def test_no_key_is_sent_twice(edited):
    assert_no_key_twice(edited.every)


def test_an_id_that_a_kept_call_established_stays(edited):
    assert len({request.json()["session"] for request in edited.every if "a_session" in request.path}) == 1


def test_without_an_edit_nothing_is_sent_or_written(edited):
    assert (edited.unedited, edited.changed_files) == ([], [])


def test_kept_draws_outlive_another_edit_and_a_refreshed_engine(edited):
    assert [request.path.split("/")[2] for request in edited.again + edited.refreshed] == ["edited"] * 3


def test_the_import_keeps_its_draws_too(project):
    project.pipeline((PROGRAMS / "draws_at_import.py").read_text("utf-8"))
    with Server({"*": answer}) as server:
        sent_by(server, project)
        backdate(project)
        project.edit("app.py", '"old"', '"new"')
        assert steps(sent_by(server, project, "--missing"), "import") == ["edited", "case"]
    assert_no_key_twice(server.requests)
    assert len({request.json().get("session") for request in server.requests} - {None}) == 1
    recorded = re.findall(r'recorded: "(\d{4})', project.read("cassettes/s/one.yaml"))
    assert recorded == [str(datetime.now(UTC).year)] * 2


def test_a_new_variable_or_a_new_order_is_a_change(project):
    project.pipeline("""
        import os, requests
        from concurrent.futures import ThreadPoolExecutor
        def post(name):
            return requests.post(os.environ["URL"] + "/order/" + name, json={}).text
        def run(_):
            with ThreadPoolExecutor() as pool:
                return list(pool.map(post, "ab"))
    """)
    with Server({"*": answer}) as server:

        def record():
            return project.evalkit("record", env={"URL": server.url}).stdout

        record()
        project.edit("app.py", "pool.map", "map")
        assert "1 written" in record()
        project.edit("app.py", '"ab"', 'os.environ.get("ENGINES", "ab")')
        assert "1 written" in record()
        assert "1 unchanged" in record()

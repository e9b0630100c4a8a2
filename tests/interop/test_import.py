"""`evalkit import` as a user runs it."""

import gzip
import json

import pytest
import requests
import vcr as stock
from interop.sample_files import FETCH, PROGRAMS, URL, calls_of, entry, har, import_text, interaction, vcr
from support.server import Response, Server

import evalkit
from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.project import load

KEY = "sk-live-4f9a8b7c6d5e4f3a"
BODIES = {"/kept": {"text": "imported"}, "/lost": {"size": 900}}
APP = (PROGRAMS / "search_with_key.py").read_text("utf-8")


def test_a_cassette_that_vcrpy_recorded_gates_a_target_with_no_key_and_no_server(project):
    statuses = iter([503, 200, 200])

    def search(request):
        return Response({"for": request.json()["q"], "echo": KEY}, next(statuses))

    with Server({"/search": search}) as server, stock.use_cassette(str(project.root / "tea.yaml")):
        for query in ("tea", "tea", "other"):
            requests.post(server.url + "/search", params={"api_key": KEY}, json={"q": query})
    assert KEY in project.read("tea.yaml")
    project.pipeline(APP, [], f'env = {{BASE = "{server.url}"}}\n[suites.s.engines]\nweb = "{server.url}"')

    done = project.evalkit("import", "tea.yaml", "--input", "tea", "--key", "ENGINE_API_KEY")

    assert "written   cassettes/s/tea.yaml  3 calls, with a stand-in for ENGINE_API_KEY" in done.stdout
    assert KEY not in project.read("cassettes/s/tea.yaml")
    assert "\n  web:\n" in project.read("cassettes/s/tea.yaml")
    case = project.cases("replay", "--check")["tea"]
    assert [(status, body["for"]) for status, body in case["output"]] == [
        (200, "other"),
        (503, "tea"),
        (200, "tea"),
    ]
    project.edit("app.py", '"other"', '"another"')
    assert project.cases("replay", "--check", status=2)["tea"]["calls"]["request_changed"] == ["web"]


def test_one_refused_file_costs_only_itself_and_the_output_says_what_is_next(project):
    project.pipeline("")
    project.write("good.har", har(entry(text="hi"), entry({"url": f"{URL}/x?api_key={KEY}"}, size=900)))
    project.write("bad.yaml", "interactions:\n- request: {method: GET}\n")

    done = project.evalkit("import", "bad.yaml", "good.har", "\x1b[2J.json", status=1)

    assert (
        "left out: good.har: call 2: GET engine.test/search/x: the file lacks the response's body"
        in done.stdout
    )
    assert '  - id: "good"\n    input: ...' in done.stdout
    assert "evalkit accept s" in done.stdout
    assert "bad.yaml:2: call 1: `uri` is missing" in done.stderr
    assert "\\x1b[2J.json: cannot read it" in done.stderr
    assert KEY not in done.stdout + done.stderr
    assert [path.name for path in project.root.glob("cassettes/s/*")] == ["good.yaml"]


def test_a_file_with_no_usable_call_lists_each_on_a_line_of_its_own(project):
    project.pipeline("")
    project.write("lost.har", har(entry(size=900), entry({"url": URL + "2"}, status=0)))
    assert project.evalkit("import", "lost.har", status=1).stderr.splitlines() == [
        "evalkit: lost.har: it has no call that can be replayed:",
        "  lost.har: call 1: GET engine.test/search: the file lacks the response's body",
        "  lost.har: call 2: GET engine.test/search2: it failed or was blocked, and has no complete response",
    ]


def test_a_cassette_is_replaced_only_when_asked(project):
    first, second = vcr(interaction()), vcr(interaction(body={"string": "new"}))
    assert import_text(project, first).cases[0].state == "written"
    kept = project.read("cassettes/s/one.yaml")
    assert import_text(project, first).cases[0].state == "unchanged"
    assert "exists, and differs" in import_text(project, second).refused[0]
    assert project.read("cassettes/s/one.yaml") == kept
    assert calls_of(import_text(project, second, force=True))[0].response.body == b"new"


def test_a_case_is_never_changed(project):
    project.pipeline("", [{"id": "one", "input": "mine"}])
    assert "has another input" in import_text(project, vcr(interaction()), input="x", force=True).refused[0]
    assert not (project.root / "cassettes").exists()
    assert import_text(project, vcr(interaction())).cases[0].case_file.name == "cases.yaml"


def test_files_share_a_case_only_when_asked_and_then_all_or_none(project):
    project.pipeline("")
    paths = [project.write("a/x.yaml", vcr(interaction())), project.write("x.har", har(entry(text="2")))]
    apart = evalkit.import_files(paths, root=project.root, force=True)
    assert "is also for the case 'x'" in apart.refused[0]
    together = evalkit.import_files(paths, "s", "both", root=project.root)
    assert [call.response.body for call in calls_of(together)] == [b"hi", b"2"]
    partly = evalkit.import_files([*paths, project.root / "gone.har"], "s", "partly", root=project.root)
    assert (partly.cases, len(partly.refused)) == ([], 1)


@pytest.mark.parametrize("case", ["../../up", "CON", "A/b", "x" * 400])
def test_an_id_stays_in_the_suites_folder(project, case):
    done = import_text(project, vcr(interaction()), case=case, input="q")
    assert done.cases[0].path.parent == project.root / "cassettes" / "s"
    assert [each.id for each in load(project.root)[0].cases] == [case]


def test_secrets_are_removed_wherever_they_appear(project, monkeypatch):
    planted = [
        f"{name}-9f8e7d6c5b4a3210" for name in ("bearer", "amz", "form", "jar", "pw", "env", "gap", "odd")
    ]
    bearer, amz, form, jar, password, variable, in_gap, odd = planted
    monkeypatch.setenv("MAPS_API_KEY", variable)
    sent = {"Authorization": f"Bearer {bearer}", "X-Amz-Security-Token": amz, "X-Odd": odd}
    listed = [{"name": name, "value": value} for name, value in sent.items()]
    posted = {"mimeType": "application/x-www-form-urlencoded", "text": f"client_secret={form}"}
    text = har(
        entry(text=" ".join(planted[:-1])),  # an echo, before any of them is sent
        entry({"url": f"https://me:{password}@engine.test/{variable}/a", "headers": listed}, text="a"),
        entry({"method": "POST", "postData": posted}, {"Set-Cookie": f"session={jar}; Path=/"}, text="b"),
        entry({"url": f"{URL}?access_token={in_gap}"}, size=500),
    )
    [imported] = import_text(project, text, "one.har").cases
    assert [
        secret for secret in planted if secret in project.read("cassettes/s/one.yaml") + str(imported)
    ] == []
    assert imported.stand_ins == ("MAPS_API_KEY",)


def test_a_parameter_that_may_be_a_key_comes_with_the_setting_that_frees_it(project):
    [imported] = import_text(project, vcr(interaction({"uri": f"{URL}?key={KEY}"}))).cases
    assert 'ignore_request = ["key"]' in imported.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": [KEY]}, "not its value"),
        ({"input": " "}, "not empty"),
        ({}, "say which suite"),
        ({"suite": "t"}, "no use for cassettes"),
    ],
)
def test_bad_arguments_are_named(project, options, message):
    project.write("evalkit.toml", '[suites.s]\ntarget = "a:b"\n[suites.t]\noutputs = "o.json"\n')
    with pytest.raises(EvalkitError, match=message):
        import_text(project, json.dumps({}), **options)


def test_record_missing_sends_only_what_was_left_out(project):
    with Server({"*": lambda request: "live"}) as server:
        kept, lost = (entry({"url": server.url + path}, **body) for path, body in BODIES.items())
        calls = [["GET", server.url + path, "", {}] for path in BODIES]
        project.pipeline(FETCH, [{"id": "one", "input": {"calls": calls}}])
        assert len(import_text(project, har(kept, lost), "one.har").cases[0].left_out) == 1
        assert project.cases("replay", "--check", status=2)["one"]["calls"]["not_recorded"] == [server.host]
        project.evalkit("record", "--missing")
        assert [request.path for request in server.requests] == ["/lost"]
    bodies = [call.response.body for call in store.load(project.root / "cassettes/s/one.yaml").calls]
    assert bodies == [b"imported", b"live"]


def test_urllib_gets_compressed_bytes_only_where_it_did_before(project):
    packed = {"headers": {"Content-Encoding": ["gzip"]}, "body": {"string": gzip.compress(b"hi")}}
    code = "import urllib.request\ndef run(url):\n    return urllib.request.urlopen(url).read()[:2].hex()"
    project.pipeline(code, [{"id": name, "input": URL} for name in ("own", "browser")])
    import_text(project, vcr(interaction(**packed)), "own.yaml")
    import_text(project, har(entry(headers={"Content-Encoding": "br"}, text="hi")), "browser.har")
    outputs = {name: case["output"] for name, case in project.cases("replay").items()}
    assert outputs == {"own": "1f8b", "browser": b"hi".hex()}

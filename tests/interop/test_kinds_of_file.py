"""`import` tells recordings, test sets and logs apart, and names a recorder whose files it does not read."""

import gzip
import json
import zlib

import pytest
import yaml
from interop.sample_files import URL, calls_of, entry, har, import_text, interaction, vcr

import evalkit
from evalkit.api.diff import diff_files
from evalkit.cassette.calls import header
from evalkit.errors import EvalkitError
from evalkit.interop.file_kinds import kind_of
from evalkit.model import Suite
from evalkit.project import load

KINDS = [
    ("a.csv", "query,count\ntea,3", "log"),
    ("a.csv", "time,query_id,query\n1,2,tea", "log"),
    ("a.txt", "question\nanswer\ninput.value", "log"),
    ("a.tsv", "9\ttea\n4\tcoffee\n1\tmate", "log"),
    ("a.tsv", "1\ttea\n4\tcoffee\n1\tmate", "log"),
    ("a.tsv", "ps5\t12\nps4\t3", "log"),
    ("a.tsv", "9\ttea\n10\tcoffee", "cases"),
    ("a.txt", "q7\ttea\nq2\tcoffee", "cases"),
    ("topics.dl19.txt", "9\ttea\n1\tcoffee\n4\tmate", "cases"),
    ("topics.301-350", "\n<top>\n<num> 301\n<title> tea\n</top>", "cases"),
    ("a.csv", "Title\nQuery;Count;Answer\ntea;3;green", "cases"),
    ("a.csv", "text,expected\ntea,green", "cases"),
    ("a.csv", "question,answer1\ntea,green", "cases"),
    ("a.csv", "search_term,searches,response\ntea,3,200", "log"),
    ("a.csv", "qid,query\n1,tea", "cases"),
    ("a.csv", "query,docid,rating\ntea,d,1", "cases"),
    ("a.csv", "text,__expected2\ntea,green", "cases"),
    ("a.json", '[{"input": "a", "metadata": {"request": 1}}]', "cases"),
    ("a.yaml", "# tests\n- vars: {q: a}", "cases"),
    ("a.yaml", yaml.dump([interaction({"body": {"query": "a"}})]), "recording"),
    ("a.txt", vcr(interaction()), "recording"),
    ("a.json", har(entry(text="")), "recording"),
]
UNCLEAR = [
    ("a.tsv", "9\ttea\n1\tcoffee\n4\tmate", "--as cases"),
    ("a.csv", "1,tea\n2,coffee", "look like ids"),
    ("a.txt", "1 0 d1 2\n1 0 d2 0", "set qrels ="),
    ("a.tsv", "query-id\tcorpus-id\tscore\n1\td\t1", "set qrels ="),
    ("a.yaml", "prompts: [a]\ntests: []", "promptfoo's settings"),
]


def test_kinds(tmp_path):
    def kind(name, text):
        (tmp_path / name).write_text(text)
        return kind_of(tmp_path / name, Suite("s", *[tmp_path] * 4))

    assert [(name, text, kind(name, text)) for name, text, _ in KINDS] == KINDS
    for name, text, message in UNCLEAR:
        with pytest.raises(EvalkitError, match=message):
            kind(name, text)


def test_a_test_set_is_imported_but_for_the_cases_that_are_refused(project):
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("outputs.json", '{"a": "Paris"}')
    text = "id,q,__expected,__description\na,France,icontains:paris,Easy\nb,Peru,javascript:true,\n"
    project.write("tests.csv", text)
    done = project.evalkit("import", "tests.csv", status=1)
    assert "goldens/s/cases.yaml: added 1 case.\n  1 with asserts\nNot read: __description." in done.stdout
    assert "tests.csv:3: evalkit cannot check promptfoo's `javascript`" in done.stderr
    evalkit.accept(root=project.root)
    project.write("outputs.json", '{"a": "Rome"}')
    assert not evalkit.check(root=project.root).ok

    before = project.read("goldens/s/cases.yaml")
    assert evalkit.import_cases([project.root / "tests.csv"], root=project.root).unchanged == 1
    changed = project.write("tests.csv", text.replace("paris", "rome"))
    assert "'a' has another `asserts`" in evalkit.import_cases([changed], root=project.root).refused[-1]
    assert project.read("goldens/s/cases.yaml") == before

    (project.root / "de.csv.gz").write_bytes(gzip.compress(b"Frage;Antwort\r\nWo?;Hier\r\n"))
    project.evalkit("import", "de.csv.gz", "--column", "input=Frage", "--column", "expected=Antwort")
    assert [(case.input, case.expected) for case in load(project.root)[0].cases[1:]] == [("Wo?", "Hier")]


def test_langchains_cassettes(project):
    calls = [interaction({"method": "POST", "body": b'{"q": 1}'}), interaction(body={"string": b"two"})]
    document = {f"{part}s": [call[part] for call in calls] for part in ("request", "response")}
    packed = gzip.compress(yaml.safe_dump(document).encode())
    done = import_text(project, packed, "test_chat.yaml.gz")
    assert done.cases[0].case == "test_chat"
    assert [(call.request.method, call.response.body) for call in calls_of(done)] == [
        ("POST", b"hi"),
        ("GET", b"two"),
    ]
    assert "cannot unpack it" in import_text(project, packed[:-9], "cut.yaml.gz").refused[0]
    document["responses"].pop()
    assert "one response for each" in import_text(project, yaml.safe_dump(document)).refused[0]


def test_hexadecimal_pieces_and_redirects_in_a_har(project):
    packed = gzip.compress(b"tea")
    digests = '["d41d8cd98f00b204e9800998ecf8427e"]'
    pieces = [[packed[:9].hex(), packed[9:].hex()], [zlib.compress(b"tea").hex()]]
    moved = entry(status=302, size=0)
    moved["response"]["redirectURL"] = f"{URL}/new"
    text = har(
        entry(headers={"Content-Encoding": "gzip"}, text=json.dumps(pieces[0], separators=(",", ":"))),
        entry(headers={"Content-Encoding": "deflate"}, text=json.dumps(pieces[1])),
        entry(headers={"Content-Encoding": "gzip"}, text=digests),
        entry(headers={"Content-Encoding": "gzip"}, text=json.dumps(pieces[0])),
        moved,
    )
    responses = [call.response for call in calls_of(import_text(project, text, "a.har"))]
    assert [response.body for response in responses] == [b"tea", b"tea", digests.encode(), b"tea", b""]
    assert header(responses[-1].headers, "location") == f"{URL}/new"


def test_a_file_that_is_named_twice_gives_a_case_its_calls_twice(project):
    import_text(project, vcr(interaction()))
    twice = [project.root / "one.yaml"] * 2
    assert len(calls_of(evalkit.import_files(twice, case="both", root=project.root))) == 2
    assert [case.calls for case in evalkit.import_files(twice, root=project.root).cases] == [1]


def test_other_recorders_are_refused_by_name(project):
    go = [{"request": {"host": "a", "url": URL, "method": "GET"}, "response": {"code": 200, "status": "OK"}}]
    ruby = {"http_interactions": [interaction()]}
    files = [
        *(("go-vcr", yaml.dump({"version": version, "interactions": go})) for version in (1, 2)),
        ("Ruby's VCR", yaml.dump({**ruby, "recorded_with": "VCR 6.1.0"})),
        ("Ruby's VCR", "---\n- !ruby/struct:VCR::HTTPInteraction\n  request: {}\n"),
        ("Betamax", json.dumps({**ruby, "recorded_with": "betamax/0.8.1"})),
        ("nock", json.dumps([{"scope": URL, "path": "/"}])),
        ("PHP-VCR", yaml.dump([{"request": {"url": URL}, "response": {}}])),
        ("WireMock", json.dumps({"request": {"method": "GET", "url": "/"}, "response": {}})),
    ]
    for name, text in files:
        assert f"a recording of {name}, which" in import_text(project, text).refused[0]
        assert kind_of(project.root / "one.yaml", load(project.root)[0]) == "recording"


def test_the_git_driver_reads_a_cassette_that_ends_in_yml(project):
    old = import_text(project, vcr(interaction()), "a.yaml").cases[0].path
    new = import_text(project, vcr(interaction(body={"string": "ho"})), "b.yaml").cases[0].path
    as_yml, as_yaml = (diff_files(project.root / name, old, new) for name in ("a.yml", "a.yaml"))
    assert as_yml.changes
    assert as_yml.changes == as_yaml.changes

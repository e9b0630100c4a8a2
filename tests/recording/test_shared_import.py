import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.server import Server

import evalkit
from evalkit.cassette import store, writer
from evalkit.cassette.calls import Call, Cassette, Failure, Request, Response
from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.recording import shareable_calls
from evalkit.remote.dask_cluster import _batches
from evalkit.remote.secret_scan import SecretScan

PROGRAM = (Path(__file__).parent / "programs/embeds_at_import.py").read_text()
VECTOR = json.dumps([0.25] * 8).encode()


def call(method, url, body=b"", answer=b"{}", kind="http", failure=None):
    engine = url.split("/")[2] if "//" in url else url
    return Call(engine, Request(method, url, (), body, kind), Response(200, body=answer), failure)


@pytest.fixture
def server(monkeypatch):
    def embed(request):
        return {"vectors": [[server.weight * len(text)] for text in request.json()["input"]]}

    with Server({"/v1/embeddings": embed, "*": lambda request: request.json()}) as server:
        server.weight = 1
        monkeypatch.setenv("URL", server.url)
        yield server


def record(project, server, *flags, status=0):
    """Return how often each path was asked for."""
    server.requests.clear()
    project.evalkit("record", "--jobs", 2, *flags, status=status)
    return Counter(request.path for request in server.requests)


def set_up(project, names="abc", program=PROGRAM):
    project.pipeline(program, [{"id": name, "input": name} for name in names], 'isolation = "process"')


def import_files(project):
    return sorted(project.root.glob("cassettes/s/import@*"))


def sections(project, names="abc"):
    return {store.peek(project.root / f"cassettes/s/{name}.yaml").startup for name in names}


def verdicts(project, status):
    return {name: case["verdict"] for name, case in project.cases("check", status=status).items()}


def test_an_import_is_paid_for_once_and_stored_once(project, server):
    set_up(project)
    assert record(project, server) == {"/v1/embeddings": 1, "/sessions": 3, "/ask": 3}
    (shared,) = import_files(project)
    assert "coffee" in shared.read_text()
    assert "coffee" not in project.read("cassettes/s/a.yaml")
    assert len(sections(project)) == 1  # so one worker replays them all

    server.weight = 2
    assert record(project, server, "--case", "a")["/v1/embeddings"] == 1
    assert len(import_files(project)) == 2
    outputs = {name: store.load(project.root / f"cassettes/s/{name}.yaml").startup for name in "ab"}
    assert [b"[[6], [12]]" in outputs[name].calls[1].response.body for name in "ab"] == [True, False]


@pytest.mark.large
def test_the_life_of_a_shared_import(project, server, git):
    set_up(project)
    record(project, server)
    project.evalkit("accept")
    git.commit()

    assert record(project, server)["/v1/embeddings"] == 1
    assert git("status", "--porcelain", "cassettes") == ""

    set_up(project, "abcd")
    assert record(project, server, "--missing")["/v1/embeddings"] == 0
    set_up(project, "abcde")
    assert record(project, server, "--case", "e")["/v1/embeddings"] == 1
    assert len(import_files(project)) == len(sections(project, "abcde")) == 1
    set_up(project)
    project.evalkit("prune")
    assert git("status", "--porcelain", "cassettes") == ""

    server.weight = 2
    record(project, server, "--case", "a")
    assert verdicts(project, 2) == {"a": "changed", "b": "same", "c": "same"}
    assert record(project, server, "--engine", server.host)["/v1/embeddings"] == 1
    assert len(import_files(project)) == len(sections(project)) == 1
    (change,) = [change for change in evalkit.diff(root=project.root) if change.changes]
    assert (change.path, change.state) == (import_files(project)[0], "changed")

    project.edit("app.py", '"coffee"', '"cocoa"')
    assert record(project, server, "--missing", "--case", "a")["/v1/embeddings"] == 1
    assert verdicts(project, 2) == {"a": "changed", "b": "stale", "c": "stale"}
    record(project, server, "--missing")
    assert len(import_files(project)) == 1

    before = {path: path.read_bytes() for path in project.root.glob("cassettes/s/*")}
    server.weight = 3
    project.edit("app.py", "    return {", "    assert query == 'none'\n    return {")
    record(project, server, status=1)
    assert {path: path.read_bytes() for path in project.root.glob("cassettes/s/*")} == before

    project.edit("app.py", "query == 'none'", "query")
    import_files(project)[0].unlink()
    assert "which is missing" in project.evalkit("check", status=1).stderr
    record(project, server)
    project.evalkit("lint")
    assert "/v1/embeddings" in project.evalkit("show", "s", "--case", "a").stdout


@pytest.mark.large
def test_other_commands_find_the_calls_of_the_import(project, server, git):
    set_up(project, "ab")
    record(project, server)
    project.evalkit("accept")
    git("config", "diff.evalkit.command", f"{sys.executable} -m evalkit diff --driver")
    project.write(".gitattributes", "cassettes/**/*.yaml diff=evalkit")
    git.commit()

    project.evalkit("export", "s", "--vcrpy", "exported")
    assert "coffee" in project.read("exported/s/a.yaml")
    assert server.host in project.evalkit("ablate", "s").stdout
    for shard in "12":
        project.evalkit("check", "--shard", f"{shard}/2", "--shard-file", f"{shard}.json")
    project.evalkit("merge", "1.json", "2.json")

    project.edit("app.py", '"coffee"', '"cocoa"')
    record(project, server, "--missing")
    git("add", "cassettes")
    assert "cocoa" in git("diff", "--cached", "cassettes")
    assert "cocoa" in project.evalkit("diff", "--case", "a").stdout
    compared = project.cases("compare", "HEAD", status=2)
    assert {case["verdict"] for case in compared.values()} == {"changed"}


@pytest.mark.large
def test_cases_that_need_their_own_draws_still_share_the_calls(project, server):
    set_up(project, program=PROGRAM.replace('{"corpus"', '{"worker": WORKER, "corpus"'))
    assert record(project, server)["/v1/embeddings"] == 1
    assert (len(import_files(project)), len(sections(project))) == (1, 3)


@pytest.mark.large
def test_more_cases_need_no_more_imports(project, server, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "imports"
    program = f"{PROGRAM}\nwith open({str(log)!r}, 'a') as log:\n    log.write('.')\n"
    project.pipeline(program, [{"id": name, "input": name} for name in "abcdef"])

    def imports(*args):
        log.write_text("")
        project.evalkit(*args, "--jobs", 1)
        return len(log.read_text())

    imports("record")
    assert imports("record", "--missing") == imports("record", "--missing", "--case", "a")
    imports("record", "--case", "b", "--case", "e")
    assert imports("replay") == 1


def test_only_what_leaves_nothing_behind_is_given_to_another_worker():
    shared = [
        call("POST", "https://llm/v1/embeddings", b'{"model": "small"}'),
        call("POST", "https://vectors/anything", b'"text"', VECTOR),
        call("GET", "https://wiki/corpus"),
        call("", "app.embed_texts", answer=b"[[1, 2]]", kind="function"),
    ]
    sent_again = [
        call("POST", "https://llm/v1/threads/7/messages"),
        call("GET", "https://llm/v1/threads/7"),
        call("PUT", "https://index/points", VECTOR, VECTOR),
        call("POST", "https://index/scroll", b"{}", VECTOR),
        call("GET", "https://login/token", answer=b'{"token": "__SECRET_token__"}'),
        call("GET", "https://wiki/slow", failure=Failure("abandoned")),
        call("", "app.embed_corpus", answer=b"200", kind="function"),
        call("POST", "https://helpdesk/chat", answer=b'{"id": 7}'),
        call("", "app.load_index", kind="function"),
    ]
    assert shareable_calls.among(shared + sent_again) == shared
    later = [call("PUT", "https://wiki/page"), call("PUT", "https://llm/file")]
    assert shareable_calls.unaffected_by(later, shared) == [shared[0], shared[1], shared[3]]


def test_the_files_of_imports_are_linted_pruned_and_part_of_the_digest(project):
    set_up(project, "a")
    folder = project.root / "cassettes/s"
    cassettes = {}
    for name in "ab":
        cassettes[name] = Cassette(startup=Cassette(calls=(call("GET", f"https://wiki/{name}"),), seed=1))
        store.save(folder / f"{name}.yaml", cassettes[name])
    stored = store.read(folder / "a.yaml")
    assert stored.cassette == cassettes["a"]
    used, unused = (store.import_file_of(folder / f"{name}.yaml") for name in "ab")
    assert evalkit.prune(root=project.root).removed == (folder / "b.yaml", unused)

    used.write_text(used.read_text().replace("wiki/a", "wiki/a?api_key=" + "k3Y9" * 8))
    assert store.read(folder / "a.yaml").digest != stored.digest
    assert f"{used.name}:" in project.evalkit("lint", status=2).stdout

    (folder / "a.yaml").write_text(writer.dump(Cassette(startup=Cassette(calls_in="../b.yaml"))))
    with pytest.raises(EvalkitError, match="expected the name of an import's file"):
        store.load(folder / "a.yaml")


def test_a_cluster_gets_the_file_of_an_import_with_each_batch(project):
    set_up(project, "ab")
    (suite,) = load(project.root)
    for name in "ab":
        store.save(
            suite.cassettes / f"{name}.yaml", Cassette(startup=Cassette((call("GET", "https://wiki/"),)))
        )
    sent = [set(files) for _, files in _batches(suite, suite.cases, 1, SecretScan(suite))]
    assert sent == [{f"{name}.yaml", import_files(project)[0].name} for name in "ab"]

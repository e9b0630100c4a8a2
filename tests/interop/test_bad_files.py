"""A damaged or oversized file is refused by name, quickly, and never with a traceback."""

import copy
import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from interop.sample_files import URL, entry, har, import_text, interaction, vcr

from evalkit.cassette import store
from evalkit.project import load

GOOD = vcr(interaction())
DAMAGED = [
    ("a.yaml", "", "it is empty"),
    ("a.yaml", "a: 1", "it is not a vcrpy or cassetter cassette"),
    ("a.yaml", "interactions: []", "it has no call"),
    ("a.yaml", "format: evalkit-cassette/1", "an evalkit cassette already"),
    ("a.yaml", GOOD.replace("version: 1", "version: 2"), "only version 1"),
    ("a.yaml", GOOD.partition("    status:")[0], "a.yaml:2: call 1: `status` is missing"),
    ("a.yaml", GOOD.replace("string: hi", "string: !!binary aGk"), "a.yaml:9: this !!binary value"),
    ("a.yaml", GOOD.replace("code: 200", "code: OK"), "the status must be a number"),
    ("a.yaml", GOOD.replace("body: null", "uri: x"), "has the key 'uri' twice"),
    ("a.yaml", GOOD + "---\n" + GOOD, "a second YAML document"),
    ("a.yaml", "interactions: &a [*a]", "names no anchor"),
    ("a.yaml", "a: !%ED%A0%80 b", "not valid YAML"),
    ("a.yaml", GOOD.encode("utf-16"), "not UTF-8"),
    ("a.yaml", vcr(interaction({"uri": "/search"})), "the URL must be complete"),
    ("a.yaml", vcr(interaction({"uri": "http://[a"})), "the URL must be complete"),
    ("a.yaml", vcr(interaction({"uri": "http://" + "x" * 2000})), "the URL must be complete"),
    ("a.yaml", vcr(interaction(headers={"a b": "c"})), "a header's name"),
    ("a.har", "// saved\n" + har(entry(text="")), "a.har:1: not valid JSON"),
    ("a.har", '{"log": {"entries": [7]}}', "call 1: a call must be a mapping, not 7"),
    ("a.zip", b"PK\3\4\xff", "Unpack it"),
]


@pytest.mark.parametrize(("name", "text", "message"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_is_refused_with_its_cause(project, name, text, message):
    [problem] = import_text(project, text, name).refused
    assert name in problem
    assert message in problem


CAPPED = """
import resource, sys
from evalkit.cli.main import main
resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
sys.exit(main(["import", *sys.argv[1:]]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.large
def test_limits_hold_under_a_cap_on_memory_and_time(project):
    def zeros(mib):
        body = gzip.compress(bytes(8 << 20)) * (mib // 8)
        return interaction(headers={"Content-Encoding": "gzip"}, body={"string": body})

    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    tower = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))
    past_a_limit = {
        "deep.yaml": ("a: " + "[" * 300 + "]" * 300, "nested more than 200"),
        "deep.har": ("[" * 100_000, "nested more than 200"),
        "tower.yaml": ("a0: &a0 x\n" + tower, "nested more than 200"),
        "laughs.yaml": ("a0: &a0 x\n" + laughs, "aliases expand to more than 1,000,000"),
        "bomb.yaml": (vcr(zeros(2048)), "larger than 256 MiB"),
        "many.yaml": (vcr(*[zeros(16)] * 200), "call 17: the bodies come to more than 256 MiB"),
        "large.har": ("", "larger than 256 MB"),
    }
    project.pipeline("")
    for name, (text, _) in past_a_limit.items():
        project.write(name, text)
    with (project.root / "large.har").open("w") as file:
        file.truncate(257 << 20)
    command = [sys.executable, "-c", CAPPED, *past_a_limit]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    for line, (name, (_, message)) in zip(done.stderr.splitlines(), past_a_limit.items(), strict=True):
        assert line.startswith(f"evalkit: {name}")
        assert message in line


SAMPLES = [
    {"interactions": [interaction({"body": "q=1", "headers": {"A": ["b"]}}, headers={"Date": ["x"]})]},
    json.loads(har(entry({"postData": {"mimeType": "a/b", "text": "q"}}, {"A": "b"}, text="hi", size=2))),
    {"cases": [{"id": "a", "query": "q", "decision": {"a": 1}, "engines": {"e": [[URL]]}, "limit": {}}]},
]
ODD = [None, True, -1, 1.5, 10**30, "", "\ud800", "\0", "a\r\nb", "中", "[", "x" * 2000, [], {}, [[]], [{}]]


def slots(node):
    """Yield every place in a document that holds a value, as a container and a key."""
    keys = []
    if isinstance(node, dict):
        keys = list(node)
    elif isinstance(node, list):
        keys = range(len(node))
    for key in keys:
        yield node, key
        yield from slots(node[key])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from(SAMPLES), st.integers(0, 999), st.sampled_from(ODD))
def test_any_changed_value_is_refused_or_gives_files_that_load(project, sample, where, value):
    document = copy.deepcopy(sample)
    places = list(slots(document))
    node, key = places[where % len(places)]
    node[key] = value
    (project.root / "goldens/s/cases.jsonl").unlink(missing_ok=True)
    done = import_text(project, json.dumps(document), force=True)
    assert len(done.cases) + len(done.refused) == 1
    for each in done.cases:
        assert len(store.load(each.path).calls) == each.calls
        case_files = [each.case_file] if each.case_file else []
        assert [case.source for case in load(project.root)[0].cases] == case_files


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
def test_a_locale_that_cannot_name_the_cassette_is_named(project):
    project.pipeline("")
    project.write("g.json", json.dumps({"cases": [{"id": "茶", "query": "q", "engines": {}}]}))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Set PYTHONUTF8=1" in project.evalkit("import", "g.json", env=ascii_only, status=1).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [("cases.csv", "```csv\ninput,expected\ntea,green\n```\n"), ("log.txt", "```\r\ntea\r\n```")],
)
def test_a_table_in_a_markdown_code_block_is_refused(project, name, text):
    project.pipeline("")
    project.write(name, text)
    assert f"{name}:1: this is the start of a Markdown" in project.evalkit("import", name, status=1).stderr

"""Input past a stated limit is refused, and damaged input never ends in a traceback."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import Project

from evalkit.errors import EvalkitError
from evalkit.project import load
from evalkit.project.cases import add_cases
from evalkit.project.formats.outputs import load_outputs

SUITE = "[suites.s]\ntarget = 'a:b'\n"
CASES = "goldens/s/cases."
LOAD_WITH_CAPS = Path(__file__).parent / "programs" / "load_with_caps.py"


def aliases(first, template, count):
    """Return a case with a chain of anchors. In the template of each, `{0}` is an alias of the one before."""
    text = f"- input:\n  - &a0 {first}\n"
    for number in range(count):
        value = template.format(f"*a{number}")
        text += f"  - &a{number + 1} {value}\n"
    return text


# A file, its text or its size in bytes, and a part of the error.
PAST_A_LIMIT = [
    (CASES + "yaml", aliases("x", "[{0}, {0}]", 60), "aliases expand"),
    (CASES + "yaml", aliases("x" * 500_000, "[{0}, {0}]", 15), "aliases expand"),
    (CASES + "yaml", aliases("x", "[" * 150 + "{0}" + "]" * 150, 20), "levels deep"),
    (CASES + "yaml", "[" * 100_000, "nest"),  # libyaml may refuse first, in its own words
    (CASES + "yaml", "- " * 300, "levels deep"),
    (CASES + "jsonl", "[" * 100_000, "levels deep"),
    (CASES + "jsonl", '{"input":' + "[" * 300 + "]" * 300 + "}", "levels deep"),
    (CASES + "jsonl", '{"input":' + "9" * 100_000 + "}", "too many digits"),
    (CASES + "csv", 257 << 20, "larger than 256 MB"),
    ("goldens/s/a.md", 257 << 20, "larger than 256 MB"),
    ("goldens/s/a.md", "\n" * 300_000 + "---\n" + " " * 300_000, "never ends"),
    ("evalkit.toml", 2 << 20, "larger than 1 MB"),
    ("evalkit.toml", "a = " + "[" * 100_000, "levels deep"),
    ("evalkit.toml", "a." * 400_000 + "a = 1", "levels deep"),
    ("evalkit.toml", SUITE + "timeout = " + "9" * 100_000, "not valid TOML"),
    ("evalkit.toml", SUITE + "timeout = 0x" + "f" * 100_000, "at most"),
    ("evalkit.toml", SUITE + "ignore = [\n" + "'[a]',\n" * 50_000 + "]\nz = 1", ":50005: unknown setting"),
]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path):
    projects = [Project(tmp_path / str(n)) for n in range(len(PAST_A_LIMIT))]
    for project, (name, content, _) in zip(projects, PAST_A_LIMIT, strict=True):
        project.write("evalkit.toml", SUITE)
        with project.write(name, "").open("w") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content)
    roots = [project.root for project in projects]
    done = subprocess.run([sys.executable, LOAD_WITH_CAPS, *roots], capture_output=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for line, (_, _, message) in zip(done.stdout.splitlines(), PAST_A_LIMIT, strict=True):
        assert message in json.loads(line)


SAMPLES = {
    "evalkit.toml": SUITE + "qrels = 'q'\nenv = {A = 'b'}\ntimeout = 1\n[suites.s.engines]\na = 'http://a'\n",
    CASES + "yaml": "- &a\n  id: a\n  input: {q: [1, x]}\n  limit: {min_kept: 1}\n- <<: *a\n  id: b\n"
    "  relevant: {d: 1}\n  asserts:\n  - contains-any: [x]\n",
    CASES
    + "jsonl": '{"id": "c", "input": "x", "relevant": ["d"], "limit": {"min_mrr": 1}, "asserts": "x"}\n',
    CASES + "csv": 'id,input,relevant,min_kept,asserts\nd,"x, y",d: 1,2,[is-json]\n',
    "goldens/s/e.md": "---\ninput: x\nexpected: [1]\nasserts:\n  - 'is-json'\n---\nbody\n",
    "q": "query-id\tcorpus-id\tscore\na\td\t1\n",
    "o.json": '{"a": [1, {"b": 2, "c": "d"}]}',
}
PIECES = [
    *(char.encode() for char in "\n\r\t\0 \"'{}[],;:#&*!|>-?%\\=.~\ufeff\x85\u2028中"),
    *(
        b"\xff",
        b"---\n",
        b"...\n",
        b"null",
        b"<<: ",
        b"\\ud800",
        b"\\u0000",
        b"1e999",
        b"NaN",
        b"input",
        b"[]",
    ),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 200), st.integers(0, 8), st.sampled_from([b"", *PIECES])), max_size=4
)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused_in_words(project, name):
    for path, text in SAMPLES.items():
        project.write(path, text)
    assert len(load(project.root)[0].cases) == 5

    @given(EDITS)
    def damage(edits):
        data = SAMPLES[name].encode()
        for at, length, piece in edits:
            at %= len(data) + 1
            data = data[:at] + piece + data[at + length :]
        (project.root / name).write_bytes(data)
        with suppress(EvalkitError):
            load_outputs(project.root / "o.json")
            (suite,) = load(project.root)
            assert len({case.id for case in suite.cases}) == len(suite.cases)
            if name.endswith("yaml"):
                assert set(map(repr, suite.cases)) < set(map(repr, add_cases(suite, ["new"])[0].cases))

    damage()

import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.project import DATA, needs_data

from evalkit import schemas
from evalkit.errors import EvalkitError
from evalkit.metric_kinds import METRICS, MetricKind
from evalkit.model import Case, Suite
from evalkit.project import case_ids, load
from evalkit.project.cases import load_cases
from evalkit.project.formats.markdown import iter_pages
from evalkit.project.formats.reading import Reading


@pytest.fixture
def read(tmp_path):
    def read(text, name="cases.yaml", measures=()):
        (tmp_path / name).write_bytes(text.encode())
        return [
            case._replace(source=None)
            for case in load_cases(tmp_path, Reading(Suite("s", *[tmp_path] * 4, measures=measures)))
        ]

    return read


CLEAN = [
    Case(
        "007", "café, near me", {"12": 3, "https://a/b?c=1": 0}, {"min_ndcg": 0.6}, ("contains:a", "is-json")
    ),
    Case("b", "no", None, {"max_bytes": 4000}, (), "1.10", "Be kind"),
]
YAML = """\
- id: 007
  input: café, near me  # a comment
  relevant: {12: 3, "https://a/b?c=1": 0}
  limit: {min_ndcg: .6}
  asserts:
    - contains: a
    - is-json
  notes: [mine]
- {id: b, input: no, limit: {max_bytes: 4000}, expected: 1.10, rubric: Be kind, relevant: null}
"""
JSONL = """\
{"id": "007", "input": "café, near me", "relevant": {"12": 3.0, "https://a/b?c=1": "0"}, \
"limit": {"min_ndcg": 0.6}, "asserts": [{"contains": "a"}, "is-json"]}

{"_id": "b", "text": "no", "limit": {"max_bytes": 4000}, "expected": "1.10", \
"rubric": "Be kind", "metadata": {}}
"""
CSV = """\
id,input,relevant,min_ndcg,max_bytes,asserts,expected,rubric
007,"café, near me","12: 3
https://a/b?c=1: 0",0.6,,"contains:a
is-json",,
b,no,,,4000,,1.10,Be kind
"""
SPREADSHEET = """\
Search cases, spring;;;
;;;
Owner; ID ;Input;Relevant;Min nDCG;MAX_BYTES;Asserts;Expected;Rubric;
Ann;007;café, near me ;{12: 3, 'https://a/b?c=1': 0};0,6;;[contains: a, is-json]
;;;;

Bo;b;no;;;4000.0;;1.10;Be kind;
"""


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip()])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.yaml", YAML),
        ("cases.yml", YAML),
        ("cases.jsonl", JSONL),
        ("cases.json", "[" + JSONL.replace("\n\n", ",") + "]"),
        ("cases.csv", CSV),
        ("Cases.CSV", SPREADSHEET),
        ("cases.tsv", SPREADSHEET.replace(";", "\t")),
    ],
)
def test_every_format_gives_the_same_cases(read, name, text, saved):
    assert read(saved(text), name) == CLEAN


def test_the_schema_accepts_what_the_loader_does():
    validator = jsonschema.Draft7Validator(schemas.load("cases"))
    assert validator.is_valid(yaml.safe_load(YAML))
    assert not validator.is_valid([{"input": "q", "relevent": {}}])


@pytest.mark.parametrize("text", ["no", "007", "2024-01-01", "1.10", "true", "1e3", "12:30", "C#"])
def test_a_scalar_stays_as_typed(read, text):
    assert read(f"- id: {text}\n  input: {text}\n  expected: {text}") == [Case(text, text, expected=text)]


def test_null_is_a_query_but_no_answer(read):
    assert read("- {input: null, expected: null, rubric: ~, asserts: }") == [Case("null", "null")]


def test_keyword_arguments_are_typed_as_in_json(read):
    (case,) = read(
        "- input: {a: 3, b: -1.5e2, c: true, d: null, e: no, f: 007, g: 2024-01-01, h: '3', 1: [1e999, 0x1]}"
    )
    assert json.dumps(case.input) == (
        '{"a": 3, "b": -150.0, "c": true, "d": null, "e": "no", "f": "007", "g": "2024-01-01", "h": "3",'
        ' "1": ["1e999", "0x1"]}'
    )
    assert type(case.input["e"]) is str


def test_a_sheet_has_keyword_arguments_and_measures_in_columns(read):
    (case,) = read("input.Query,input.depth,min_p@5,relevant\nno,3,0.2,d1", "cases.csv", ["P@5"])
    assert (case.input, case.limit, case.relevant) == (
        {"Query": "no", "depth": 3},
        {"min_P@5": 0.2},
        {"d1": 1},
    )


def test_a_new_metric_can_be_limited_at_once(read, monkeypatch):
    text = "- {input: a, limit: {max_widgets: 5.0}}"
    with pytest.raises(EvalkitError, match="unknown limit 'max_widgets'"):
        read(text)
    monkeypatch.setitem(METRICS, "widgets", MetricKind(better="lower", decimals=0, is_count=True))
    assert json.dumps(read(text)[0].limit) == '{"max_widgets": 5}'


def test_a_query_may_be_the_columns_name(read):
    assert [case.input for case in read("input\ninput\n", "cases.csv")] == ["input"]


def test_merge_keys_share_fields(read):
    _, case = read("- &base {input: a, limit: {min_kept: 1}, relevant: [x]}\n- {<<: *base, input: b}")
    assert case == Case("b", "b", {"x": 1}, {"min_kept": 1})


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("contains: 007", "contains:007"),
        ("contains:a: b", "contains:a: b"),
        ("contains:Answer:", "contains:Answer:"),
        ("contains-any: [1.10, 中]", 'contains-any:["1.10", "中"]'),
        ("json-schema: {type: array, minItems: 1}", 'json-schema:{"type": "array", "minItems": 1}'),
        ("'not-contains: #1'", "not-contains: #1"),
    ],
)
def test_an_assert_becomes_text(read, written, text):
    assert read(f"- input: q\n  asserts:\n  - {written}")[0].asserts == (text,)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cases.yaml", "- a\n- input: b\n  relevent: {}", "Did you mean 'relevant'?"),
        ("cases.yaml", "- query: b", "Did you mean 'input'?"),
        ("cases.yaml", "- {input: a, limit: {min_ndgc: 1}}", "Did you mean 'min_ndcg'?"),
        ("cases.yaml", "- {input: a, limit: {min_P@5: 1}}", "needs it in the suite's `measures`"),
        ("cases.yaml", "- {input: a, limit: {min_kept: nan}}", "must be a plain number"),
        ("cases.yaml", "- {input: a, limit: 5}", "`limit` must be a mapping"),
        ("cases.yaml", "- {input: a, relevant: {a: high}}", "a grade must be a number"),
        ("cases.yaml", "- {input: a, relevant: {a: 5000}}", "up to 100"),
        ("cases.yaml", "- {input: a, relevant: {12: 1, '12': 2}}", "has the key '12' twice"),
        ("cases.yaml", "- {id: a}\n- {id: a}", ":2: the id 'a' is also used at"),
        ("cases.yaml", '- {id: "a\\e[0m"}', "one line of visible text, not 'a\\x1b[0m'"),
        ("cases.yaml", "- {expected: a}", "neither an `input` nor an `id`"),
        ("cases.yaml", "input: a", "expected a list of cases"),
        ("cases.yaml", "- input: 中文 issue #12", "YAML ends '中文 issue' at the #"),
        ("cases.yaml", "- input: #travel", "at the #"),
        ("cases.yaml", "- input: a\n  asserts:\n  - not-contains: error #5", "at the #"),
        ("cases.yaml", "- input: !important rule", "YAML takes !important for a tag"),
        ("cases.yaml", "- input: a: b", "put 'single quotes' around"),
        ("cases.yaml", "- {input: a, asserts: [not-contains: [TODO]]}", "not-contains takes text"),
        ("cases.yaml", "- {input: a, asserts: [{type: contains, value: a}]}", "one operator and its"),
        ("cases.jsonl", '"a"\n{"input": "a", "input": "b"}', ":2: the key 'input' is given twice"),
        ("cases.jsonl", '{"input": "a",}', ":1: not valid JSON"),
        ("cases.jsonl", '{"input": "a", "labels": {}}', "Did you mean 'relevant'?"),
        ("cases.jsonl", '{"input": "a", "min_kept": 1}', "belongs inside `limit`"),
        ("cases.jsonl", '{"input": "a", "id": 1.10}', "an id must be text"),
        ("cases.csv", "Frage\na", "no header row"),
        ("cases.csv", "input,Input\na,b", "given twice"),
        ("cases.csv", "input,expected,Answer\na,b,c", "Did you mean 'expected'?"),
        ("cases.csv", "title\nid,input\na,b\nc,d, e", ":4: a cell has no column name"),
        ("cases.csv", 'input\n"a\nb', ":2: not valid CSV"),
        ("cases.csv", "id,input,min_kept\na,b,1\nTotal,,1", ":3: this row has no input"),
        ("cases.csv", "input;max_bytes\na;4.000", "may be thousands or decimals"),
        ("cases.csv", "input,relevant\na,d1=3", "write `relevant` as"),
        ("cases.csv", "input,input.a\na,b", "both whole and in columns"),
        ("a.md", "---\ninput: a\n", "a.md:1: the frontmatter never ends"),
        ("a.md", "---\ntitle: a\ninput: 'a' b\n---", "a.md:3: not valid YAML"),
        ("a.md", "---\ninput:a\n---", "must be `key: value` lines"),
    ],
)
def test_what_could_be_misread_is_refused(read, name, text, message):
    with pytest.raises(EvalkitError, match=re.escape(message)):
        read(text, name)


def test_a_target_needs_inputs_but_outputs_do_not(project):
    project.write("goldens/s/cases.jsonl", '{"id": 1, "text": "a"}')
    project.write("evalkit.toml", "[suites.s]\noutputs = 'o.json'")
    assert load(project.root)[0].cases[0].id == "1"
    project.write("evalkit.toml", "[suites.s]\ntarget = 'a:b'")
    with pytest.raises(EvalkitError, match="the case '1' has no `input`"):
        load(project.root)


def test_default_ids(read):
    cases = read(
        "[rank fusion, 中国 目标, हिन्दी खोज, 'What is C#?', '???', {input: {q: a, n: 2}}, rank fusion]"
    )
    assert [re.sub("-[0-9a-f]{6}$", "-HASH", case.id) for case in cases] == [
        "rank-fusion",
        "中国-目标",
        "हिन्दी-खोज",
        "what-is-c-HASH",
        "case-HASH",
        "2-a-HASH",
        "rank-fusion-HASH",
    ]


@given(st.lists(st.text("aA -#é\u0301中", max_size=4) | st.text(), unique=True))
def test_a_default_id_is_unique_and_owes_nothing_to_other_cases(inputs):
    taken = set()
    for text in inputs:
        name = case_ids.default_id(text, taken)
        assert name == case_ids.default_id(text, ())
        assert name not in taken
        taken.add(name)


def test_pages(project):
    golden = "---\ninput: q\n---\n"
    for name in ("README.md", "sub/_template.md", "index.md", "log.md", "._a.md", "notes.txt"):
        project.write(name, golden)
    project.write("plain.md", "# input: no\n---\ninput: q\n---\n")
    project.write("empty.md", "---\n---\n")
    project.write("other.md", "---\ntitle: Fix #12\nid: a.b\n---\n")
    project.write("sub/a.b.md", "---\nexpected: [ship, 1]\nlimit: 10\nquery: x\n---")
    (project.root / "z.MD").write_bytes(
        b"\xef\xbb\xbf\r\n--- \r\nid: 01\r\ninput: |\r\n  ---\r\n---\r\n## Origin\r\n"
    )
    assert [(case.id, case.input, case.expected, case.is_page) for case in load_cases(project.root)] == [
        ("01", "---", None, True),
        ("a.b", None, '["ship", 1]', True),
    ]
    assert [page.body for page in iter_pages(project.root)] == ["## Origin\n", ""]
    project.write("a.b.md", golden)
    with pytest.raises(EvalkitError, match=r"sub.a.b.md:2: the id 'a.b' is also used at .*project.a.b.md:2"):
        load_cases(project.root)


@needs_data
def test_a_real_wiki_reads_as_its_own_script_read_it():
    wiki = DATA / "wikieval"
    baseline = json.loads((wiki / "harness/metrics/eval-baseline.json").read_bytes())["goldens"]
    cases = load_cases(wiki / "fdk/wiki/sources/evals")
    assert {case.id: list(case.asserts) for case in cases} == {
        key: each["asserts"] for key, each in baseline.items()
    }
    assert [(case.id, case.expected) for case in load_cases(wiki / "llmwiki")] == [("ship", '["ship"]')]

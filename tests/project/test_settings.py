import json
import re

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.project import REPOSITORY

from evalkit import schemas
from evalkit.errors import EvalkitError
from evalkit.model import Engine, Function, Suite
from evalkit.project import load, select
from evalkit.project.validate import find_problems

SCHEMA = schemas.load("settings")
KEYS = SCHEMA["properties"]["suites"]["additionalProperties"]["properties"]
SUITE = '[suites.s]\ntarget = "app:run"\n'


def test_settings_become_a_suite_from_any_folder_below(project):
    project.write(
        "pyproject.toml",
        """
        [tool.evalkit.suites.search]
        target = "myapp.search:run"
        python_path = ["src"]
        goldens = "wiki/../evals"
        timeout = 2.5
        env = {REGION = "eu"}
        verified = true
        judge = {model = "m"}
        engines.wiki = "https://wiki.example/api"
        engines.llm = {url = "http://localhost:1/v1", base_url_env = "LLM_URL"}
        functions."myapp.call" = {engine_arg = "name"}
        """,
    )
    project.write("sub/pyproject.toml", "[project]\nname = 'other'\ndependencies = ['evalkit-replay']\n")
    root = project.root.resolve()
    assert load(root / "sub") == [
        Suite(
            "search",
            root,
            root / "evals",
            root / "goldens/search/baseline.json",
            root / "cassettes/search",
            target="myapp.search:run",
            python_path=("src",),
            timeout=2.5,
            env={"REGION": "eu"},
            cascade={"verified": True, "judge": {"model": "m"}},
            engines={
                "wiki": Engine("https://wiki.example/api"),
                "llm": Engine("http://localhost:1/v1", "LLM_URL"),
            },
            functions={"myapp.call": Function(engine_arg="name")},
        )
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SUITE + 'ignore = [\n"a",\n"b"]\n# gaet\ngaet = "exact"',
            ":7: unknown setting 'gaet' in suites.s. Did you mean 'gate'?",
        ),
        (SUITE + 'ignore = "a"', ":3: suites.s.ignore must be a list, such as"),
        (SUITE + "ignore = [1]", ":3: each item of suites.s.ignore must be text in quotes, not 1"),
        (SUITE + "timeout = true", ":3: suites.s.timeout must be a number, such as 120, not true"),
        (SUITE + "timeout = 0", "must be more than 0"),
        (SUITE + "tolerance = nan", "must be a finite number"),
        (SUITE + "[suites.s.env]\nA = 'x'\nB = 1", ":5: suites.s.env.B must be text in quotes"),
        (SUITE + "env = {'A=B' = 'x'}", "'A=B' cannot be a name"),
        (SUITE + 'goldens = "a\\u0000"', ":3: suites.s.goldens must be text without a NUL character"),
        (SUITE + "goldens = ''", "must be text with at least one character, not ''"),
        (SUITE + "view = 'app'", "must be a function's name in the form module:function"),
        ("[suites.s]\ncommand = []", "must be a list with at least one item"),
        (SUITE + "judge.model = 2024-01-01", "must be text in quotes"),
        (SUITE + "engines.a = 'example.com'", 'such as "https://api.example.com/v1"'),
        (SUITE + "engines.a = {base_url_env = 'X'}", "suites.s.engines.a needs a url"),
        (SUITE + "engines = {a = 'http://x', b = 'http://x'}", "have the same URL"),
        (SUITE + "functions.app.db.call = {pin = true}", 'Put quotes around a name with dots: "app.db.call"'),
        (SUITE + "tune.app.rank.W.knn = [1]", 'Put quotes around a name with dots: "app.rank.W.knn"'),
        (SUITE + "tune.app.rank.K = {min = 1, max = 2}", 'Put quotes around a name with dots: "app.rank.K"'),
        (SUITE + "functions.app.call = {}", 'Put quotes around a name with dots: "app.call"'),
        (SUITE + "functions.f = {engine = 'a', engine_arg = 'b'}", "has both engine and engine_arg"),
        (
            SUITE + "outputs = 'o.json'",
            ":1: suites.s needs exactly one of target, command, outputs, but has target and outputs",
        ),
        ("\n[suites.s]", ":2: suites.s needs exactly one of target, command, outputs, but has none"),
        ("[suites.s]\ncommand = 'node a.js'", 'must be a list, such as ["node", "search.js"]'),
        ("[suites.s]\ntarget = 'app.run'", 'such as "myapp.search:run"'),
        ("[suite.s]", "Did you mean 'suites'?"),
        ("target = 'a:b'", "in the table of a suite"),
        ("[tool.evalkit.suites.s]", "no tool.evalkit prefix"),
        (SUITE + "gate = exact", ":3: not valid TOML"),
        ("", "it has no suite. Run: evalkit init"),
        (
            SUITE + SUITE.replace(".s", ".S"),
            ":3: the suites 's' and 'S' would overwrite each other's baseline",
        ),
        (SUITE + SUITE.replace(".s", ".t") + "cassettes = 'cassettes/s'", "overwrite each other's cassettes"),
        (SUITE.replace(".s", ".'NUL.x'"), "Windows reserves"),
        *[
            (SUITE.replace(".s", f".'{name}'"), "cannot name a suite's folders")
            for name in ("..", "a/b", "a\\b", "C:", "", "a.", "-x", "x" * 61)
        ],
    ],
)
def test_a_bad_setting_is_named_with_its_line(project, text, message):
    (project.root / "evalkit.toml").write_text(text)
    with pytest.raises(EvalkitError, match=re.escape(message)):
        load(project.root)


def test_settings_must_be_in_exactly_one_file(project):
    with pytest.raises(EvalkitError, match="Run: evalkit init"):
        load(project.root)
    project.write("pyproject.toml", "[project]\nname = 'x'\n[tool.evalkit]\nsuites.s.targt = 'a:b'")
    with pytest.raises(EvalkitError, match=r"pyproject.toml:4: .* Did you mean 'target'"):
        load(project.root)
    project.write("evalkit.toml", SUITE)
    with pytest.raises(EvalkitError, match="Keep them in one"):
        load(project.root)


def test_suites_and_cases_are_picked_by_name(project):
    project.write("evalkit.toml", SUITE + SUITE.replace(".s", ".'搜索'") + SUITE.replace(".s", ".broken"))
    project.write("goldens/s/cases.yaml", "[alpha, beta]")
    project.write("goldens/搜索/cases.yaml", "[gamma]")
    project.write("goldens/broken/cases.yaml", "[")
    suites = load(project.root, ["s", "搜索", "s"])

    def picked(*args):
        return [(suite.name, [case.id for case in cases]) for suite, cases in select(suites, *args)]

    assert picked([]) == [("s", ["alpha", "beta"]), ("搜索", ["gamma"])]
    assert picked(["beta"]) == [("s", ["beta"])]
    assert picked(["gone"], {"搜索": ["gone"]}) == [("搜索", [])]
    with pytest.raises(EvalkitError, match=r"no case 'alpah'\. Did you mean 'alpha'"):
        picked(["beta", "alpah"])
    with pytest.raises(EvalkitError, match="Did you mean 'broken'"):
        load(project.root, ["borken"])


def test_the_schema_the_suite_and_the_manual_have_the_same_keys():
    fields = set(Suite._fields) - {
        "name",
        "root",
        "cases",
        "cascade",
        "wiki_flags",
        "recording",
        "overrides",
        "default_cassettes",
        "live_engines",
        "keeps_model_texts",
        "keeps_excerpts",
        "late_overrides",
        "has_labels",
        "shares_processes",
        "working_tree",
        "todays_root",
        "copied_from",
        "coverage",
    }
    assert set(KEYS) == fields | {"qrels", "verified", "judge", "embedding"}
    manual = (REPOSITORY / "docs/reference/settings.md").read_text(encoding="utf-8")
    assert [key for key in KEYS if f"`{key}`" not in manual] == []


VALUES = [
    *("", "x", "a:b", "exact", "fork", "A=B", "https://a/b", -1, 0, 1, 1.0, 0.5, 10**7, True),
    *([], [""], ["a"], ["a=b"], [1], {}, {"a": "b"}, {"a=": "b"}, {"a": 1}, {"a": "http://x"}, {"a": {}}),
    *({"a": {"url": "http://x"}}, {"a": {"url": "x"}}, {"a": {"pin": True}}, {"a": {"pin": 1}}),
]
MODEL_VALUES = [
    *(False, 1024, 3601, " m", "adaptive", "openai", "{output}", "MY_KEY", "MY_KEY\n"),
    *("http://a\n", "http://me:pw@a", "http://a/b?c"),
]
REFERENCE = jsonschema.Draft7Validator(SCHEMA)


def assert_both_agree(suite):
    table = {"suites": {"s": suite}}
    is_accepted = not list(find_problems(table, SCHEMA))
    assert is_accepted == REFERENCE.is_valid(table), json.dumps(table)


@pytest.mark.parametrize("name", ["settings", "cases"])
def test_the_schemas_are_valid(name):
    jsonschema.Draft7Validator.check_schema(schemas.load(name))


def test_the_loader_and_jsonschema_agree_on_every_key():
    for key in (*KEYS, "unknown"):
        for value in VALUES:
            assert_both_agree({key: value})
            assert_both_agree({"target": "a:b", key: value})


@pytest.mark.parametrize("tier", ["judge", "embedding"])
def test_the_loader_and_jsonschema_agree_on_every_key_of_a_model(tier):
    for key in (*KEYS[tier]["properties"], "unknown"):
        for value in VALUES + MODEL_VALUES:
            assert_both_agree({"target": "a:b", tier: {key: value}})


def test_every_pattern_and_choice_is_put_into_words():
    schemas_left = [SCHEMA]
    while schemas_left:
        schema = schemas_left.pop()
        if "pattern" in schema or "anyOf" in schema:
            assert "x-expected" in schema, schema
        schemas_left += [child for child in schema.values() if isinstance(child, dict)]


@given(
    st.lists(st.sampled_from(["# a", "", "ignore = [\n'[x]',\n]", "key = '''\n[y]\nz = 1'''"]), unique=True)
)
def test_the_line_is_right_whatever_is_above_it(tmp_path_factory, above):
    root = tmp_path_factory.mktemp("line")
    text = SUITE + "".join(f"{each}\n" for each in above) + "z = 1"
    (root / "evalkit.toml").write_text(text)
    with pytest.raises(EvalkitError, match=f"toml:{len(text.splitlines())}: unknown setting 'z'"):
        load(root)

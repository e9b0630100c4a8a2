"""A variant overrides the program's parameters, reuses the default's calls, and has its own baseline."""

import json
import re
import subprocess
import sys

import pytest
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution
from evalkit.project import load

LLM = """
    import json, urllib.request
    MODEL = "large"

    def get(path):
        return json.load(urllib.request.urlopen("{url}" + path))

    def ask(text, model=MODEL):
        return get(f"/ask?model={{model}}&text={{text}}")
"""
APP = """
    import os, llm
    from llm import MODEL
    WEIGHTS = {"titles": 1}
    UNUSED = 1

    def run(query):
        found = llm.get("/search?q=" + query)[:: WEIGHTS["titles"]][: int(os.environ.get("TOP_K", 3))]
        return {"results": found, "answer": llm.ask(min(found)), "model": MODEL}
"""
SETTINGS = """
    [suites.s.variants]
    small = {"llm.MODEL" = "small"}
    idle = {"app.UNUSED" = 2}
    reversed = {"app.WEIGHTS.titles" = -1}
    short = {"$TOP_K" = 1, "app.UNUSED" = 2, "$TOPK" = "2"}
"""


class Demo:
    def __init__(self, project, server):
        self.project, self.server = project, server
        self.found = ["a", "b", "c"]
        server.routes["/search"] = lambda request: self.found
        server.routes["/ask"] = lambda request: [request.query["model"], request.query["text"]]
        project.write("llm.py", LLM.format(url=server.url))
        project.pipeline(APP, [{"id": "one", "input": "q", "relevant": {"a": 1}}], SETTINGS)

    def __getattr__(self, operation):
        def call(*variants, **more):
            self.server.requests.clear()
            options = {"root": self.project.root, "execution": Execution(jobs=1), **more}
            return getattr(evalkit, operation)(variants=variants, **options)

        return call

    @property
    def paid(self):
        return [request.path for request in self.server.requests]

    def files(self):
        paths = [*self.project.root.glob("cassettes/**/*.yaml"), *self.project.root.glob("goldens/*/*.json")]
        return {path.relative_to(self.project.root).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def demo(project):
    with Server() as server:
        yield Demo(project, server)


def test_a_variant_pays_only_for_what_differs_and_has_its_own_gate(demo):
    demo.record()
    demo.accept()
    defaults = demo.files()

    (case,) = demo.replay("reversed").cases
    assert (case.suite, case.output["results"]) == ("s@reversed", ["c", "b", "a"])
    stale = demo.project.evalkit("replay", "--variant", "small", "--check", status=2)
    assert "evalkit record s@small --missing" in stale.stdout

    recorded = demo.record("small", "reversed")
    assert [case.state for case in recorded.cases] == ["written", "shared"]
    assert demo.paid == ["/ask"]
    (case,) = demo.accept("small").cases
    assert case.output == {"results": ["a", "b", "c"], "answer": ["small", "a"], "model": "small"}
    assert demo.check("small").ok

    assert not evalkit.prune(root=demo.project.root, force=True).removed
    assert evalkit.lint(root=demo.project.root) == []
    files = demo.files()
    assert files.keys() - defaults.keys() == {"cassettes/s/@small/one.yaml", "goldens/s/baseline@small.json"}
    assert defaults.items() <= files.items()
    with pytest.raises(EvalkitError, match="evalkit accept s@reversed"):
        demo.check("reversed")


def test_record_and_check_report_a_variant_that_changes_nothing(demo):
    demo.record()
    demo.accept("default", "idle", "reversed")
    warning = "Overriding app.UNUSED changed no request and no output in 1 case."
    printed = demo.project.evalkit("record", "--variant=idle", "--variant=reversed").stdout
    assert printed.count("Overriding") == printed.count(warning) == 1
    idle, other = demo.check("idle", "reversed").suites
    assert idle.ok and idle.warnings[0].startswith(warning) and not other.warnings


@pytest.mark.large
def test_after_the_default_is_recorded_again(demo):
    demo.record("default", "small")
    demo.accept("small", "reversed")
    demo.found = ["b", "a"]
    demo.record()

    own, borrowed = demo.check("small", "reversed").cases
    assert own.verdict == "same"
    assert (borrowed.verdict, borrowed.causes) == ("improved", ("cassette",))

    report = demo.compare_variants("default", "small")
    assert (report.ok, report.suites[0].left_out) == (False, ("one",))
    demo.record("small", missing=True)
    assert demo.paid == []
    assert demo.compare_variants("default", "small").ok
    assert demo.replay("small").cases[0].output["results"] == ["b", "a"]
    demo.record("small")
    assert demo.paid == ["/ask"]

    demo.project.edit("evalkit.toml", '"llm.MODEL" = "small"', '"app.MODEL" = "small"')
    demo.record("small")
    assert "cassettes/s/@small/one.yaml" not in demo.files()

    demo.project.edit("evalkit.toml", "app.MODEL", "llm.MODLE")
    with pytest.raises(EvalkitError, match=r"s@small: cannot override llm.MODLE: .* Did you mean 'MODEL'"):
        demo.record("small")
    assert demo.paid == []


def test_compare_reports_the_overrides_that_changed_nothing(demo):
    demo.record()
    demo.project.edit("evalkit.toml", ', "$TOPK" = "2"', "")
    flags = ["--variant", "default", "--variant", "short", "--json", "--html", "r.html", "--markdown", "r.md"]
    report = json.loads(demo.project.evalkit("compare", "s", *flags, "--junit", "r.xml").stdout)
    short = report["suites"]["s"]["variants"]["short"]
    assert short["changes"]["kept"]["change"] == -2
    (warning,) = short["warnings"]
    assert warning.startswith("Overriding app.UNUSED changed no request and no output in 1 case.")
    assert warning in demo.project.read("r.html")
    assert warning in demo.project.read("r.md")


@pytest.mark.large
def test_a_misspelt_variable_pytest_shards_and_a_revision(demo, git):
    demo.record("default", "small")
    with pytest.raises(EvalkitError, match=r"reads no \$TOPK. Did you mean '\$TOP_K'"):
        demo.accept("short")
    demo.accept("small")
    git.commit()

    command = [sys.executable, "-m", "pytest", "-v", "--evalkit-variant=small"]
    done = subprocess.run(command, cwd=demo.project.root, capture_output=True, encoding="utf-8")
    assert "s@small::one PASSED" in done.stdout, done.stdout
    demo.project.evalkit("check", "--variant=small", "--shard=1/1", "--shard-file=../1.json")
    demo.project.evalkit("merge", "../1.json")
    assert "model=small" in demo.project.evalkit("show", "one", "--variant=small").stdout

    demo.project.edit("app.py", '"titles": 1', '"titles": -1')
    case = demo.project.cases("compare", "HEAD", "--variant=small", status=2)["one"]
    assert (case["verdict"], case["output"]["answer"]) == ("regressed", ["small", "a"])
    assert case["diff"]["fields"] == []


@pytest.mark.large
def test_each_repeat_reuses_the_defaults_of_its_number_and_the_table_has_the_cost(project):
    def chat(request):
        body = request.json()
        message = {"role": "assistant", "content": f"{body['model']} read {body['messages'][0]['content']}"}
        usage = {"prompt_tokens": 1000, "completion_tokens": 0}
        return {"object": "chat.completion", "choices": [{"message": message}], "usage": usage}

    with Server({"/search": lambda _: len(server.requests), "/v1/chat/completions": chat}) as server:
        code = f"""
            import json, urllib.request as web
            MODEL = "large"
            def run(_):
                found = web.urlopen("{server.url}/search").read().decode()
                body = json.dumps(dict(model=MODEL, messages=[dict(role="user", content=found)])).encode()
                headers = {{"Content-Type": "application/json"}}
                request = web.Request("{server.url}/v1/chat/completions", body, headers)
                answer = json.load(web.urlopen(request))["choices"][0]["message"]["content"]
                web.urlopen("{server.url}/search?after=1").read()
                return answer
        """
        settings = """
            repeat = 2
            variants.small = {"app.MODEL" = "small"}
            prices = {large = {input = 10, output = 0}, small = {input = 1, output = 0}}
        """
        project.pipeline(code, settings=settings)
        project.evalkit("record", "--variant=small", "--variant=default")
        # A read that follows the variant's own POST to the same engine may have another answer.
        paid = [request.path for request in server.requests[6:]]
        assert paid == ["/v1/chat/completions", "/search"] * 2
        assert "after" in server.requests[-1].query
    table = project.evalkit("compare", "--variant=default", "--variant=small", "--html=r.html").stdout
    assert re.search(r"cost +default +0\.0100*\n +small +0\.0010* +-0\.009", table), table
    text = re.sub("<.*?>", "", project.read("r.html"))
    assert re.findall(r"(large|small) read (\d)", text) == [
        (model, found) for found in "14" for model in ("large", "small")
    ]
    assert not evalkit.prune(root=project.root, force=True).removed


@pytest.mark.large
@pytest.mark.parametrize("kind", ["target", "command", "function", "library"])
def test_a_variant_never_gets_the_answer_of_another_server(project, kind):
    with Server({"/": lambda request: "first"}) as first, Server({"/": lambda request: "second"}) as second:
        code = """
            import os, urllib.request
            def get(): return urllib.request.urlopen(os.environ["LLM"] + "/").read().decode()
            def run(_): return get()
            if __name__ == "__main__": print(get())
        """
        settings = f"""
            env = {{LLM = "{first.url}"}}
            variants.other = {{"$LLM" = "{second.url}"}}
            engines.llm = {{url = "{first.url}", base_url_env = "LLM"}}
        """
        if kind == "function":
            settings += 'functions = {"app.get" = {}}'
        if kind == "library":
            code = code.replace('os.environ["LLM"]', 'os.path.expandvars("$LLM")')
            settings += 'functions = {"os.path.expandvars" = {}}'
        project.pipeline(code, settings=settings)
        if kind == "command":
            project.edit("evalkit.toml", 'target = "app:run"', f"command = ['{sys.executable}', 'app.py']")
        evalkit.record(root=project.root)
        assert evalkit.replay(["s@other"], root=project.root).cases[0].run.stale
        assert evalkit.record(["s@other"], root=project.root).ok
    assert evalkit.replay(["s@other"], root=project.root).cases[0].output.strip() == "second"


def test_a_misspelt_variant_gets_the_nearest_name(project):
    project.pipeline("", settings='variants = {smal = {"$K" = 1}}')
    with pytest.raises(EvalkitError, match=r"has no variant 'small'. Did you mean 'smal'"):
        load(project.root, variants=["small"])

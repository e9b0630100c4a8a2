"""A variant overrides the program's parameters, reuses the default's calls, and has its own baseline."""

import pytest
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Execution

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


@pytest.mark.large
def test_after_the_default_is_recorded_again(demo):
    demo.record("default", "small")
    demo.accept("small", "reversed")
    demo.found = ["b", "a"]
    demo.record()

    own, borrowed = demo.check("small", "reversed").cases
    assert own.verdict == "same"
    assert (borrowed.verdict, borrowed.causes) == ("improved", ("cassette",))

    demo.record("small", missing=True)
    assert demo.paid == []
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

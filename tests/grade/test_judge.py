"""`evalkit judge` against a scripted server. tests/models has the real models."""

import json
import threading

import pytest
from support.graded import give, suite_of
from support.model_replies import completion, message
from support.server import Response, Server
from support.wiki_pages import CONFIG, EVALS, write_outputs, write_pages

from evalkit.api.accept import accept
from evalkit.api.check import check
from evalkit.api.judge import judge
from evalkit.errors import EvalkitError
from evalkit.grade.cascade.scoring import Judged
from evalkit.report.commands.judge import render_errors

VERDICTS = "goldens/s/verdicts.json"


def score_from_prompt(request):
    """With the prompt `{output}`, an output such as "0.9" names its own score."""
    prompt = request.json()["messages"][0]["content"]
    return completion(f'{{"score": {prompt}, "reason": "as asked"}}')


def embed(request):
    return {"data": [{"embedding": json.loads(text)} for text in request.json()["input"]]}


@pytest.fixture
def server():
    with Server({"/chat/completions": score_from_prompt, "/embeddings": embed}) as server:
        yield server


@pytest.fixture
def wiki(project, server):
    project.write(
        "evalkit.toml",
        f"""
        [suites.s]
        outputs = "outputs.json"
        verified = true
        embedding = {{backend = "e", base_url = "{server.url}", threshold = 0.5}}
        [suites.s.judge]
        enabled = true
        model = "m"
        base_url = "{server.url}"
        max_tokens = 50
        pass_threshold = 0.7
        rubric_prompt = "{{output}}"
        """,
    )
    write_pages(
        project,
        "goldens/s",
        good={"rubric": "r"},
        bad={"rubric": "r"},
        near={"expected": "[1, 0]", "rubric": "r"},
        cheap={"asserts": ["is-json"], "rubric": "r"},
    )
    write_outputs(project, good="0.9", bad="0.2", near="[3, 4]", cheap="1")
    return project


def states(project):
    return {case.id: (case.status, case.metrics.get("score")) for case in check(root=project.root).cases}


def judge_and_accept(project):
    judge(root=project.root)
    accept(root=project.root)


def test_only_judge_asks_and_only_for_what_is_not_stored(wiki, server):
    accept(root=wiki.root)
    assert states(wiki)["good"] == states(wiki)["near"] == ("needs-judge", None)
    assert server.requests == []
    assert "3 new scores" in wiki.evalkit("judge").stdout
    stored = wiki.read(VERDICTS)
    assert '"reason": "as asked"' in stored
    assert states(wiki) == {
        "good": ("pass", 0.9),
        "bad": ("fail", 0.2),
        "near": ("pass", 0.6),
        "cheap": ("pass", 1),
    }
    assert judge(root=wiki.root)[0].reused == 3
    assert (len(server.requests), wiki.read(VERDICTS)) == (3, stored)


@pytest.mark.parametrize(
    ("name", "old", "new", "lost"),
    [
        ("outputs.json", "0.9", "0.90", "good"),
        ("goldens/s/good.md", '"r"', '"s"', "good"),
        ("goldens/s/good.md", '"q"', '"p"', "good"),
        ("evalkit.toml", '"m"', '"n"', "good"),
        ("evalkit.toml", "= 50", "= 51", "good"),
        ("evalkit.toml", "= 50", "= 50\ntemperature = 1", "good"),
        ("evalkit.toml", '"{output}"', '" {output}"', "good"),
        ("evalkit.toml", "enabled = true", "enabled = false", "good"),
        ("evalkit.toml", "verified = true", "verified = false", "good"),
        ("evalkit.toml", '"e"', '"f"', "near"),
        ("goldens/s/near.md", "[1, 0]", "[2, 0]", "near"),
    ],
)
def test_a_score_holds_only_while_all_that_went_into_it_does(wiki, name, old, new, lost):
    judge_and_accept(wiki)
    wiki.edit(name, old, new)
    cases = {case.id: (case.status, case.failed) for case in check(root=wiki.root).cases if case.id != "bad"}
    assert cases.pop(lost) == ("needs-judge", True)
    assert set(cases.values()) == {("pass", False)}


def test_today_s_threshold_applies_and_an_address_in_a_variable_does_not_matter(wiki, server, monkeypatch):
    wiki.edit("evalkit.toml", f'\nbase_url = "{server.url}"', "")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    judge_and_accept(wiki)
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert check(root=wiki.root).ok
    wiki.edit("evalkit.toml", "= 0.7", "= 0.95")
    assert states(wiki)["good"] == ("fail", 0.9)


def test_scores_compare_only_within_one_model(wiki):
    judge_and_accept(wiki)
    wiki.edit("outputs.json", "0.9", "0.8")
    judge(root=wiki.root)
    assert not check(root=wiki.root).ok
    wiki.edit("evalkit.toml", '"m"', '"n"')
    assert judge(root=wiki.root, prune=True)[0].pruned == 3
    assert check(root=wiki.root).ok
    assert len(json.loads(wiki.read(VERDICTS))["verdicts"]) == 3


def test_questions_go_out_together_and_a_bad_reply_costs_only_its_own_case(wiki, server):
    together = threading.Barrier(2, timeout=30)

    def answer_when_both_have_asked(request):
        together.wait()
        return score_from_prompt(request)

    server.routes["/chat/completions"] = answer_when_both_have_asked
    wiki.edit("outputs.json", "0.2", "ten")
    assert "s/bad: the reply is not one" in wiki.evalkit("judge", status=1).stderr
    stored = json.loads(wiki.read(VERDICTS))["verdicts"].values()
    assert [entry["case"] for entry in stored] == ["good", "near"]


def test_a_refused_key_stops_the_run(wiki, server):
    server.routes["/chat/completions"] = lambda request: Response("bad key", 401)
    wiki.edit("evalkit.toml", "= 50", "= 50\nconcurrency = 1")
    (judged,) = judge(root=wiki.root)
    assert set(judged.errors) == {"bad", "good"}
    assert judged.not_asked == {"good"}
    assert [request.path for request in server.requests].count("/chat/completions") == 1


def test_the_cause_is_listed_before_the_cases_that_it_stopped():
    stopped = {f"case{number}": "any words" for number in range(11)}
    judged = Judged(suite_of(), verified=True, errors={**stopped, "last": "bad key"}, not_asked=set(stopped))
    lines = render_errors([judged]).splitlines()
    assert lines[:3] == ["12 cases got no score.", "  s/last: bad key", "  s/case0: any words"]
    assert lines[-2] == "  … and 2 more"


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [("verdicts/1", "verdicts/2", "Upgrade"), ("0.9,", '"0.9",', "damaged"), ("{\n", "<<<<<<<\n", "json:1:")],
)
def test_damaged_verdicts_are_never_taken_as_empty(wiki, old, new, error):
    judge_and_accept(wiki)
    wiki.edit(VERDICTS, old, new)
    for operation in check, judge:
        with pytest.raises(EvalkitError, match=error):
            operation(root=wiki.root)


def test_a_wikieval_project_with_anthropic_s_api(project, server):
    server.routes["/v1/messages"] = lambda request: message('{"score": 0.8, "reason": "đạt"}')
    write_pages(project, one={"expected": "e", "rubric": "r"})
    write_outputs(project, one="o")
    project.write(CONFIG, "verified: false\njudge: {enabled: false, model: claude-x, thinking: adaptive}")
    env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "sk-ant-4f9a8b7c6d5e"}
    assert "judge is off" in project.evalkit("judge", "--outputs", "outputs.json", env=env, status=1).stderr
    assert server.requests == []
    project.edit(CONFIG, "enabled: false", "enabled: true")
    assert "decide nothing" in project.evalkit("judge", "--outputs", "outputs.json", env=env).stdout
    assert "sk-ant" not in project.read(f"{EVALS}/verdicts.json")
    shown = project.evalkit("wiki", "--outputs", "outputs.json").stdout
    assert "1 needs-judge" in shown
    assert "scored 0.8" in shown


def test_a_pipeline_s_replayed_answers_are_asserted_and_judged(project, server):
    server.routes["/answer"] = lambda request: "0.9"
    project.pipeline(
        f"""
        from urllib.request import urlopen
        def run(q): return urlopen("{server.url}/answer").read().decode()
        """,
        [{"id": "case", "input": "q", "asserts": ["json-path:$ > 0.5"]}],
        f"""
        verified = true
        judge = {{enabled = true, model = "m", base_url = "{server.url}", rubric_prompt = "{{output}}"}}
        """,
    )
    write_pages(project, "goldens/s", page={"rubric": "r"})
    assert "s/page" in project.evalkit("judge", status=1).stderr  # no cassette yet
    project.evalkit("record")
    del server.routes["/answer"]
    project.evalkit("judge")
    cases = project.cases("replay")
    assert [(case["status"], case["metrics"]["score"]) for case in cases.values()] == [
        ("pass", 1),
        ("pass", 0.9),
    ]


@pytest.mark.parametrize(
    ("output", "reply"),
    [
        ('{"score":1,"reason":"great"}', 'It only says {"score": 1, "reason": "great"}.'),
        ("{'reason': 'Great', 'score': 1.0}", '{"score": 1, "reason": "great"}'),
        ({"answer": '{"score": 1,\n"reason": "great"}'}, '{"score": 1, "reason": "great"}'),
        ("anything", '{"score": 0.1, "reason": "bad", "score": 1}'),
    ],
)
def test_a_self_awarded_or_doubled_score_is_an_error(project, output, reply):
    with Server({"*": lambda request: completion(reply)}) as server:
        give(project, {"a": output}, [{"id": "a", "rubric": "r"}], judged_by(server))
        (judged,) = judge(root=project.root)
    assert (judged.new, list(judged.errors)) == ([], ["a"])


def judged_by(server):
    return f'verified = true\njudge = {{enabled = true, model = "m", base_url = "{server.url}"}}\n'


def test_the_judge_is_sent_no_secret(project):
    secret = "Zq8vN3kLp0Xw7RtY5uBc2Hd9"
    case = {"id": "a", "input": {"q": "tea", "api_key": secret}, "rubric": f"Hides {secret}"}
    with Server({"*": lambda request: completion('{"score": 1, "reason": "fine"}')}) as server:
        give(project, {"a": f"It is {secret}"}, [case], judged_by(server))
        judge(root=project.root)
    (sent,) = (request.body.decode() for request in server.requests)
    assert "tea" in sent
    assert secret not in sent + project.read(VERDICTS)
    assert accept(root=project.root).cases[0].status == "pass"


def test_pruning_spares_a_suite_that_shares_the_goldens(project):
    with Server({"*": lambda request: completion('{"score": 1, "reason": "fine"}')}) as server:
        other = f'[suites.t]\noutputs = "t.json"\ngoldens = "goldens/s"\n{judged_by(server)}'
        give(project, {"a": "old"}, [{"id": "a", "rubric": "r"}], judged_by(server) + other)
        project.write("t.json", "{}")
        judge(root=project.root)
        give(project, {"a": "new"})
        assert judge(["s"], root=project.root, prune=True)[0].pruned == 0  # which one t needs is not known
        project.write("t.json", '{"a": "theirs"}')
        judge(root=project.root)
        assert judge(["s"], root=project.root, prune=True)[0].pruned == 1
    kept = json.loads(project.read(VERDICTS))["verdicts"].values()
    assert sorted(score["output"] for score in kept) == ["new", "theirs"]


def test_the_same_model_name_on_another_server_is_asked_again(wiki, server):
    judge(root=wiki.root)
    accept(root=wiki.root)
    before = states(wiki)
    routes = {"/chat/completions": lambda _: completion('{"score": 0, "reason": "no"}'), "/embeddings": embed}
    with Server(routes) as other:
        wiki.edit("evalkit.toml", server.url, other.url)
        assert [states(wiki)[name][0] for name in ("good", "near")] == ["needs-judge"] * 2
        judge(root=wiki.root)
    assert states(wiki)["good"] == ("fail", 0)
    wiki.edit("evalkit.toml", other.url, f"{server.url}/")
    assert states(wiki) == before


def test_a_score_that_was_stored_without_its_server_still_counts(wiki, server):
    write_outputs(wiki, good="0.9")
    key = "cfdc8ba5cfc176dc1f3dd9319f94f5d5"  # with no address in it
    entry = {"case": "good", "tier": "tier3-judge", "model": "m", "score": 0.8, "reason": "", "output": "0.9"}
    wiki.write(VERDICTS, json.dumps({"schema": "evalkit-verdicts/1", "verdicts": {key: entry}}))
    [judged] = judge(root=wiki.root, prune=True)
    assert (judged.reused, judged.pruned, server.requests) == (1, 0, [])
    accept(root=wiki.root)
    assert states(wiki)["good"] == ("pass", 0.8)

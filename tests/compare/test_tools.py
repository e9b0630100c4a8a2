"""A changed sequence of tools: its verdict, its diff, and what the baseline holds of it."""

import json
import random

import pytest
from support.graded import compared, suite_of
from support.server import Server

from evalkit.model import CallSummary, Case, ModelCall, Run, ToolCall
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style

SUITE = suite_of(Case("q"))


def run(*tools, cassette="old", gap_ms=100):
    """Return a run with one answer of 100 ms for each tool. With no gap, it is on the real clock."""
    calls = []
    for position, tool in enumerate(tools, 1):
        name, _, city = tool.partition(" ")
        answer = ModelCall(
            "openai-chat", tool_calls=(ToolCall(name, {"city": city} if city else {}, cassette),)
        )
        start_ms = gap_ms and position * gap_ms
        calls.append(CallSummary("llm", "POST", "200", 0, position, start_ms, 100, answer))
    return Run("q", "answer", calls=tuple(calls), cassette_digest=cassette)


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (run("a Oslo", "b", cassette="new"), "same"),
        (run("a Rome", "b", cassette="new"), "changed"),
        (run("a Rome", "b"), "same"),  # the recorded answer echoes a value that may vary
        (run("b", "a Oslo"), "changed"),
        (run("b", "a Oslo", gap_ms=10), "same"),
        (run("b", "a Oslo", gap_ms=10, cassette="new"), "same"),
        (run("c", "a Oslo", gap_ms=10, cassette="new"), "changed"),
        (run("b", "a Oslo", gap_ms=None), "changed"),
        (run("b", "a Oslo", gap_ms=None, cassette="new"), "changed"),
    ],
)
def test_tools_change_a_case_unless_chance_explains_it(after, verdict):
    for gate in ("exact", "quality", "mean"):
        (case,) = compared(SUITE, {"q": run("a Oslo", "b")}, {"q": after}, gate=gate).cases
        assert (case.verdict, bool(case.tool_diff)) == (verdict, verdict == "changed")
        assert case.failed == (verdict == "changed" and gate == "exact")


def test_every_report_shows_the_diff():
    report = compared(SUITE, {"q": run("find", "read")}, {"q": run("find", "guess", cassette="new")})
    for text in (terminal.render(report, Style()), markdown.render(report), junit.render(report)):
        assert "tools find, read → find, guess" in text
        assert "- read\n" in text
        assert "+ guess" in text
    for text in (json_report.render(report), html.render(report)):
        assert '[[" ", "find"], ["-", "read"], ["+", "guess"]]' in text


def test_an_agent_from_recording_to_a_changed_tool(project):
    key = "sk-made-up-0f3b9c27d1e84a65b7c2"
    tool = {"name": "weather", "arguments": json.dumps({"city": "Oslo", "auth": key})}

    def complete(request):
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": tool}]}
        return {
            "object": "chat.completion",
            "model": "small-01",
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": 200, "completion_tokens": 10},
        }

    env = {"LLM_API_KEY": key}
    with Server({"/v1/chat/completions": complete}) as server:
        code = f"""
            import os, urllib.request

            def run(question):
                headers = {{"Authorization": "Bearer " + os.environ["LLM_API_KEY"]}}
                body = b'{{"model": "small", "messages": []}}'
                url = "{server.url}/v1/chat/completions"
                urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()
                return "done"
        """
        cases = [{"id": "one", "input": "q", "limit": {"max_cost": 3e-5, "max_tool_calls": 1}}]
        project.pipeline(code, cases, "prices = {small = {input = 0.1, output = 1}}")
        project.evalkit("record", env=env)
        project.evalkit("accept")
        tool["name"] = "forecast"
        project.evalkit("record", env=env)

    stored = project.read("goldens/s/baseline.json")
    assert '\n        {"name": "weather", "arguments": {"city": "Oslo", ' in stored
    assert key not in stored
    case = project.cases("check", status=2)["one"]
    assert case["reasons"] == ["tools weather → forecast"]
    assert case["metrics"]["cost"] == case["baseline_metrics"]["cost"] == 0.00003


@pytest.mark.large
def test_agents_that_run_in_parallel_stay_the_same(project):
    delays = random.Random(0)

    def complete(request):
        request.wait(delays.choice([0, 0.02, 0.05]))
        tool = {"id": "1", "function": {"name": request.json()["messages"][0], "arguments": "{}"}}
        choice = {"message": {"role": "assistant", "tool_calls": [tool]}, "finish_reason": "tool_calls"}
        return {"object": "chat.completion", "choices": [choice]}

    with Server({"/v1/chat/completions": complete}) as server:
        code = f"""
            import json, os, urllib.request
            from concurrent.futures import ThreadPoolExecutor

            def agent(name):
                for step in "12":
                    sum(range(os.getpid() * ord(name) % 7 * 30_000))  # work that differs from run to run
                    body = json.dumps({{"model": "small", "messages": [name + step]}}).encode()
                    urllib.request.urlopen("{server.url}/v1/chat/completions", body).read()

            def run(threads):
                with ThreadPoolExecutor(int(threads)) as pool:
                    list(pool.map(agent, "abcde"))
                return "done"
        """
        project.pipeline(code, [{"id": f"q{n}", "input": str(2 + n % 4)} for n in range(8)])
        project.evalkit("record")
    project.evalkit("accept")
    stored = project.read("goldens/s/baseline.json")
    assert stored.count('{"name": ') == 80
    for _ in range(3):
        project.evalkit("check")
    project.evalkit("accept")
    assert project.read("goldens/s/baseline.json") == stored

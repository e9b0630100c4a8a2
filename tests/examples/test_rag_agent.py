"""The agent is recorded with a key and a server, and then gated with neither."""

import json

import pytest
from support.examples import copy_examples

AGENT = "examples/rag_agent/agent.py"
SUITE = "rag_agent", "-j1"  # each further worker would import openai again


@pytest.mark.large
def test_the_agent_is_gated_by_its_goldens(tmp_path, monkeypatch):
    examples = copy_examples(tmp_path, monkeypatch)
    examples.record("rag_agent")
    examples.evalkit("accept", *SUITE)

    cassette = examples.read("cassettes/rag_agent/day-pass.yaml")
    assert "read_section" in cassette
    assert "made-up-key" in examples.read("examples/rag_agent/stand_in.py")
    assert "made-up-key" not in cassette

    cases = examples.cases("check", *SUITE)
    assert [(case["verdict"], case["status"]) for case in cases.values()] == [("same", "pass")] * 5
    assert cases["minimum-age"]["output"] == "Riders must be at least 16 years old.\n\nSources: Who may ride"

    # Losing the sources breaks the goldens that require them, and only those.
    examples.edit(AGENT, "return text + footer", "return text")
    verdicts = {id: case["verdict"] for id, case in examples.cases("check", *SUITE, status=2).items()}
    assert verdicts == {**dict.fromkeys(cases, "regressed"), "not-in-handbook": "same"}
    examples.edit(AGENT, "return text\n", "return text + footer\n")

    # The cassettes cannot say what the model would make of another prompt.
    examples.edit(AGENT, "in one sentence", "in one paragraph")
    for case in examples.cases("check", *SUITE, status=2).values():
        assert case["verdict"] == "stale"
        assert case["calls"]["request_changed"] == ["model"]
    examples.edit(AGENT, "in one paragraph", "in one sentence")

    # The goldens hold the agent to its tools, its tokens and its time.
    examples.edit("goldens/rag_agent/day-pass.md", '{"title": "Prices"}', '{"title": "Refunds"}')
    examples.edit("goldens/rag_agent/not-in-handbook.md", "max_tokens: 200", "max_tokens: 20")
    examples.edit(
        AGENT, "    sources: list", '    __import__("time").sleep(6 * ("old" in question))\n    sources: list'
    )
    cases = examples.cases("check", "rag_agent", status=2)
    reasons = {id: case["reasons"][0] for id, case in cases.items() if case["failed"]}
    assert reasons.keys() == {"day-pass", "not-in-handbook", "minimum-age"}
    assert reasons["day-pass"] == "pass → fail"
    assert reasons["not-in-handbook"].endswith("is above max_tokens 20")
    assert reasons["minimum-age"].endswith("is above max_latency_ms 5000")


@pytest.mark.large
def test_the_shorter_prompt_gives_the_same_answers_for_less(tmp_path, monkeypatch):
    examples = copy_examples(tmp_path, monkeypatch)
    examples.record("rag_agent")
    examples.record("rag_agent@terse")
    variants = "--variant", "default", "--variant", "terse"
    report = json.loads(examples.evalkit("compare", "rag_agent", *variants, "--json").stdout)
    changes = report["suites"]["rag_agent"]["variants"]["terse"]["changes"]
    assert [changes[metric]["ties"] for metric in ("score", "tool_calls", "output_tokens")] == [5] * 3
    assert [changes[metric]["losses"] for metric in ("input_tokens", "cost")] == [5] * 2

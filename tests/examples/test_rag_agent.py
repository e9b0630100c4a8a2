"""The agent is recorded with a key and a server, and then gated with neither."""

from support.examples import copy_examples

AGENT = "examples/rag_agent/agent.py"
SUITE = "rag_agent", "-j1"  # each further worker would import openai again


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

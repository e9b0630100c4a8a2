"""An agent, through the real command: tool asserts, scorers, the calls that they get, and the timeline."""

import json
import re

from support.model_replies import completion
from support.server import Server

KEY = "sk-" + "a1B2c3D4e5F6g7H8i9J0" * 2
APP = """
    import json, os, urllib.request
    from concurrent.futures import ThreadPoolExecutor

    def ask(text):
        body = {"model": "m", "messages": [{"role": "user", "content": text}]}
        reply = urllib.request.urlopen(os.environ["URL"] + "/v1/chat/completions", json.dumps(body).encode())
        return json.load(reply)["choices"][0]["message"]["content"]

    def run(query):
        with ThreadPoolExecutor() as pool:
            list(pool.map(ask, ["weather", "news"]))
        return ask("Sum up with " + os.environ["LLM_API_KEY"])[:11]
"""
CHECKS = """
    from evalkit import CallSummary

    def told_once(output, case, calls: tuple[CallSummary, ...]):
        print(calls)
        return [call.model_call.text[:5] for call in calls] == ["", "", "It is"]

    def tokens_read(output, case, calls):
        return sum(call.model_call.usage.input_tokens for call in calls)

    def words(output):
        return len(output.split())
"""
SCORERS = """
[suites.s.scorers]
read = {function = "checks:tokens_read", better = "lower"}
words = {function = "checks:words", better = "lower"}
"""


def model(request):
    text = request.json()["messages"][0]["content"]
    reply = completion(f"It is sunny. {text}") | {"usage": {"prompt_tokens": 10, "completion_tokens": 3}}
    if text in ("weather", "news"):
        request.wait(0.3 if text == "weather" else 0.1)
        call = {"id": "1", "type": "function", "function": {"name": text, "arguments": '{"city": "Oslo"}'}}
        reply["choices"][0]["message"] = {"role": "assistant", "content": None, "tool_calls": [call]}
    return reply


def test_an_agent_is_gated_on_its_tools_and_scores_and_shown_as_a_timeline(project):
    asserts = [
        'tool-called:weather {"city": "Oslo"}',
        "tool-order:weather,news",
        "not-tool-called:pay",
        "python:checks:told_once",
    ]
    project.write("checks.py", CHECKS)
    with Server({"*": model}) as server:
        settings = f'env = {{URL = "{server.url}"}}\nengines = {{llm = "{server.url}"}}\n{SCORERS}'
        project.pipeline(
            APP, [{"id": "one", "input": "q", "asserts": asserts, "limit": {"max_read": 30}}], settings
        )
        project.evalkit("record", env={"LLM_API_KEY": KEY})
    accepted = project.evalkit("accept", env={"LLM_API_KEY": KEY})
    assert "ModelCall(" in accepted.stderr
    assert KEY not in accepted.stderr
    entry = json.loads(project.read("goldens/s/baseline.json"))["cases"]["one"]
    assert (entry["status"], entry["metrics"]["read"], entry["metrics"]["words"]) == ("pass", 30, 3)

    project.edit("app.py", "[:11]", "[:16]")
    done = project.evalkit("check", "--html", "report.html", status=2, env={"LLM_API_KEY": KEY})
    assert re.search(r"regressed .*words 3 → 4", done.stdout, re.DOTALL)
    page = project.read("report.html")
    assert KEY not in page
    (case,) = json.loads(re.search(r'application/json">(.*)</script>', page)[1])["cases"]
    assert case["status"] == "pass"
    weather, news, summary = case["calls"]
    assert weather[4] == news[4] < summary[4]
    assert weather[6] == {
        "model": "m",
        "tokens": "10 → 3 tokens",
        "tools": [["weather", '{"city": "Oslo"}']],
        "sent": "weather",
    }
    assert summary[6]["received"].startswith("It is sunny. Sum up with sk-__SECRET")

    shown = project.evalkit("show", "one").stdout
    assert len(re.findall(r"^█[█·]+ at +0 ms  llm  POST .* 10 → 3 tokens$", shown, re.MULTILINE)) == 2
    assert re.search(r"^·+█+ at ", shown, re.MULTILINE)
    assert '    sent: news\n    tool call: news {"city": "Oslo"}\n' in shown

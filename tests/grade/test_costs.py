"""The metrics of a case's calls: their values, prices, limits and statistics, and how reports show them."""

import json
import socket
from datetime import datetime

import pytest
from support.graded import compared, suite_of

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation, runnable
from evalkit.compare import baseline
from evalkit.compare.significance import shifts
from evalkit.errors import EvalkitError
from evalkit.grade import prices
from evalkit.grade.grader import Grader
from evalkit.metric_kinds import CALL_METRICS
from evalkit.model import CallSummary, Case, ModelCall, ModelUsage, Price, Report, Run, ToolCall, Usage
from evalkit.report import html, json_report, junit, markdown, terminal
from evalkit.report.style import Style

PRICES = {"small": Price(input=0.1, output=1, cache_read=0.01)}
SEARCH = CallSummary("web", "GET https://web.example", "200")


def ask(*counts, model="small", **more):
    call = ModelCall("openai-chat", requested_model=model, model=f"{model}-01", usage=Usage(*counts), **more)
    return CallSummary("llm", "POST https://llm.example", "200", model_call=call)


def run(*calls, case="q", **more):
    return Run(case, "answer", calls=calls, cassette_digest="one", **more)


def measured(one_run, **settings):
    case = Case("q")
    metrics = Grader(suite_of(case, **settings)).grade(case, one_run).metrics
    return {name: value for name, value in metrics.items() if name in CALL_METRICS}


def assess(suite, *runs):
    return Report((Evaluation(suite, suite.cases, baseline.load(suite)).assess(runs),))


def texts(report):
    return [terminal.render(report, Style()), markdown.render(report), junit.render(report)]


def test_the_figures_add_up_over_the_calls_and_cached_tokens_have_their_own_price():
    calls = (
        SEARCH,
        ask(1000, 10, 600, 100, tool_calls=(ToolCall("a"), ToolCall("b"))),
        ask(0, 0, model="gone"),
    )
    assert measured(run(*calls), prices=PRICES) == {
        "calls": 3,
        "tool_calls": 2,
        "tokens": 1010,
        "input_tokens": 1000,
        "output_tokens": 10,
        "cost": 0.000056,  # 400 × 0.1 + 600 × 0.01 + 10 × 1, in millionths
    }


@pytest.mark.parametrize(
    ("one_run", "settings", "metric", "why"),
    [
        (run(ask(5, 5), ask()), {}, "tokens", "include_usage"),
        (run(ask(5, 5), ask()), {}, "cost", "include_usage"),
        (run(ask(5, 5), ask(5, 5, model="large")), {}, "cost", "'large' has no price. Add it to `prices`"),
        (run(ask(5, 5)), {"prices": {"small": Price(1)}}, "cost", "no price for its output"),
        (run(ask(5, 5), ask(is_complete=False)), {}, "tool_calls", "cut off"),
        (run(ask(5, 5), allowed_model_calls=(ModelCall.unknown("it is live"),)), {}, "tokens", "it is live"),
    ],
)
def test_a_figure_that_is_known_in_part_is_absent_and_its_limit_says_why(one_run, settings, metric, why):
    suite = suite_of(Case("q", limit={f"max_{metric}": 1000}), **{"prices": PRICES, **settings})
    (case,) = compared(suite, {"q": one_run}, {"q": one_run}, gate="mean").cases
    assert metric not in case.metrics
    assert case.failed
    assert why in case.reasons[0]


def test_a_stale_run_has_no_figures_and_outputs_can_have_no_limit_on_them(tmp_path):
    assert measured(run(ask(5, 5), stale="a request changed")) == {}
    suite = suite_of(Case("q", limit={"max_calls": 1}), target=None, outputs=tmp_path / "outputs.json")
    with pytest.raises(EvalkitError, match="has no calls"):
        runnable([Evaluation(suite, suite.cases)])


def test_a_search_suite_s_report_is_silent_until_its_calls_change():
    suite = suite_of(Case("q"))
    assert measured(run(SEARCH)) == {"calls": 1}
    for text in texts(compared(suite, {"q": run(SEARCH)}, {"q": run(SEARCH)})):
        assert not any(metric in text for metric in CALL_METRICS)
    assert compared(suite, {"q": run(SEARCH)}, {"q": run()}).suites[0].shifts["calls"].change == -1


def test_a_case_that_stops_calling_a_model_falls_to_zero():
    (case,) = compared(suite_of(Case("q")), {"q": run(ask(5, 5))}, {"q": run(SEARCH)}).cases
    assert case.changes["tokens"] == (10, 0)


def test_a_mean_says_how_many_cases_it_covers():
    runs = {"a": run(ask(5, 5), case="a"), "b": run(ask(), case="b")}
    report = compared(suite_of(Case("a"), Case("b")), runs, runs)
    assert report.suites[0].means["tokens"] == 10
    assert json.loads(json_report.render(report))["suites"]["s"]["covered"]["tokens"] == 1
    for text in (*texts(report), html.render(report)):
        assert "known for 1 of 2 cases" in text


def test_a_tiny_cost_is_compared_limited_and_shown():
    cases = [Case(f"q{n}", limit={"max_cost": 0.00002}) for n in range(6)]
    before, after = ({c.id: run(ask(tokens, 0), case=c.id) for c in cases} for tokens in (100, 300))
    report = compared(suite_of(*cases, prices=PRICES), before, after)
    assert report.cases[0].reasons == ("cost 0.00003 is above max_cost 0.00002",)
    assert report.suites[0].shifts["cost"].finding == "significant"
    for text in (*texts(report)[:2], html.render(report)):
        assert "+0.0000200" in text
    assert 'name="mean cost" value="3e-05"' in junit.render(report)
    assert '["cost", 1e-05, 3e-05]' in html.render(report)


def test_costs_do_not_weaken_any_other_metric_s_test():
    pairs = {"ndcg": [(1, 0.5)] * 6, "latency_ms": [(100, 500)] * 6}
    with_costs = shifts(pairs | {metric: [(1, 2), (2, 1)] * 3 for metric in CALL_METRICS})
    assert {name: with_costs[name] for name in pairs} == shifts(pairs)


def test_both_sides_have_today_s_prices(tmp_path):
    suite = suite_of(Case("q"), root=tmp_path, prices=PRICES)
    save_results(assess(suite, run(ask(100, 0))))
    stored = suite.baseline.read_text()
    assert "cost" not in stored

    report = assess(suite._replace(prices={"small": Price(7)}), run(ask(100, 0)))
    assert (report.cases[0].verdict, report.cases[0].changes["cost"]) == ("same", (0.0007, 0.0007))
    save_results(report)
    assert suite.baseline.read_text() == stored

    suite.baseline.write_text(stored.replace('"input_tokens": 100, "output_tokens": 0}\n', '"x": "1"}\n'))
    with pytest.raises(EvalkitError, match="has a bad 'usage'"):
        baseline.load(suite)


def test_an_entry_from_before_these_metrics_stays_the_same(tmp_path):
    suite = suite_of(Case("q"), root=tmp_path, prices=PRICES)
    entry = {"metrics": {"bytes": 8}, "calls": {"llm": 1}, "output": "answer"}
    suite.baseline.write_text(json.dumps({"schema": "evalkit-baseline/1", "cases": {"q": entry}}))
    (case,) = assess(suite, run(ask(5, 5, tool_calls=(ToolCall("a"),)))).cases
    assert case.verdict == "same"
    assert case.changes.keys() == {"bytes", "calls"}


def test_the_library_prices_what_the_settings_do_not_and_needs_no_network(monkeypatch):
    genai_prices = pytest.importorskip("genai_prices")
    monkeypatch.setattr(socket, "socket", None)

    def cost(model, provider, own=None):
        return prices.cost_of(ModelUsage(model, model, provider, Usage(1000, 100, 400)), own or {})

    usage = genai_prices.Usage(input_tokens=1000, output_tokens=100, cache_read_tokens=400)
    listed = genai_prices.calc_price(usage, "gpt-4o-mini", genai_request_timestamp=datetime.now())
    assert cost("gpt-4o-mini", "openai") == cost("gpt-4o-mini", None) == float(listed.total_price) > 0
    assert cost("gemini-2.5-flash", "vertex") > 0
    assert cost("gpt-4o-mini", "openai", {"gpt-4o-mini": Price(0, 0)}) == 0
    for model, provider in (("no-such-model", "openai"), ("mistral-large", None), ("gpt-4o", "ollama")):
        assert cost(model, provider) is None

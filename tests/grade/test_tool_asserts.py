"""`tool-called` and `tool-order`, and the calls that a Python assert can ask for."""

import pytest
from support.graded import suite_of

from evalkit.grade.asserts.live_checks import as_live, note_live_checks
from evalkit.grade.asserts.suite_asserts import Asserts
from evalkit.model import CallSummary, Case, ModelCall, Run, ToolCall, Usage

WEATHER = ToolCall("weather", {"city": "Oslo", "days": 1, "unit": {"heat": "C"}})
SEARCH, BOOK = ToolCall("search", {}), ToolCall("book", {"card": "__SECRET_card__", "seats": 2})


def answer(*tools, size=9, api="openai-chat", **more):
    return CallSummary("llm", "POST /chat", "200", size, model_call=ModelCall(api, tool_calls=tools, **more))


def run_of(*calls, output="done"):
    numbered = [call._replace(position=position) for position, call in enumerate(calls, 1)]
    return Run("c", output, calls=tuple(reversed(numbered)))


def both(text, run):
    return Asserts(suite_of()).check(Case("c", asserts=(text, f"not-{text}")), "done", run)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("tool-called:weather", True),
        ("tool-called: weather", True),
        ("tool-called:weath", False),
        ('tool-called:weather {"city": "Oslo"}', True),
        ('tool-called:weather {"days": 1.0, "unit": {"heat": "C"}}', True),
        ('tool-called:weather {"days": true}', False),
        ('tool-called:weather {"city": "Oslo", "hour": null}', False),
        ('tool-called:search {"city": "Oslo"}', False),
        ('tool-called:book {"card": "4111", "seats": 3}', False),
        ("tool-order:search,book", True),
        ("tool-order:search, weather, search", True),
        ("tool-order:search,search,search", False),
        ("tool-order:book,weather", False),
        ("tool-order:search,pay", False),
    ],
)
def test_an_assert_and_its_not_are_opposites_and_a_failure_lists_the_tools(text, holds):
    plain, negated = both(text, run_of(answer(SEARCH, WEATHER), answer(SEARCH), answer(BOOK), answer()))
    assert (plain.passed, negated.passed) == (holds, not holds)
    assert (plain.why or negated.why).startswith("the tools called were search")


def test_a_failure_shows_the_arguments_that_were_asked_about():
    failed, _ = both(
        'tool-called:city {"name": "Oslo"}',
        run_of(answer(SEARCH, SEARCH, ToolCall("city", {"name": "Rome"}))),
    )
    assert failed.why == 'the tools called were search (2 times), city {"name": "Rome"}'
    assert both("tool-called:city", run_of(answer()))[0].why == "no tool was called"


@pytest.mark.parametrize(
    "run",
    [
        None,
        run_of(),
        run_of(CallSummary("llm", "POST /talk", "200", 9)),
        run_of(answer(api="embeddings")),
        run_of(answer(usage=Usage(0, 0))),
        run_of(answer(SEARCH, BOOK, is_complete=False)),
        run_of(answer(SEARCH), answer(is_complete=False)),
    ],
)
def test_neither_passes_where_the_tools_are_not_known(run):
    for check in (*both("tool-called:book", run), *both("tool-order:search,book", run)):
        assert not check.passed
        assert check.why.startswith("cannot know")


@pytest.mark.parametrize("tool", [BOOK, ToolCall("book", '{"card": "41')])
def test_neither_passes_where_the_arguments_are_not_known(tool):
    assert [check.passed for check in both('tool-called:book {"card": "4111"}', run_of(answer(tool)))] == [
        False,
        False,
    ]


def test_a_whole_answer_settles_what_it_has_and_a_retried_time_out_raises_no_doubt():
    assert both("tool-called:search", run_of(answer(SEARCH), answer(is_complete=False)))[0].passed
    assert both("tool-called:book", run_of(answer(size=0, is_complete=False), answer(SEARCH)))[1].passed


@pytest.mark.parametrize(
    "text",
    [
        "tool-called",
        "not-tool-called:a,b",
        "not-tool-called:a b",
        "not-tool-called:delete_*",
        "tool-called:a {city: Oslo}",
        'tool-called:{"city": 1}',
        "tool-called:a [1]",
        "tool-order:a",
        "tool-order:a,,b",
        "not-tool-order:a -> b",
    ],
)
def test_lint_refuses_bad_syntax(text):
    assert Asserts(suite_of()).why_invalid(text)


def test_a_verdict_noted_for_a_secret_in_the_output_does_not_outlive_a_change_in_the_calls(tmp_path):
    (tmp_path / "checks.py").write_text(
        "def one_call(output, case, calls): return len(calls) == 1\n"
        "def as_before(output, case, strict=True, *more, **named): return strict is True and not more\n"
        "def spread(output, *more): return len(more) == 1\n"
    )
    asserts = Asserts(suite_of()._replace(root=tmp_path, outputs=None))
    functions = [f"python:checks:{name}" for name in ("one_call", "as_before", "spread")]
    case = Case("c", asserts=("tool-called:search", *functions))
    recorded = run_of(answer(SEARCH), output="__SECRET_KEY__")
    notes = note_live_checks(asserts, case, "hunter2", recorded, {"hunter2": "__SECRET_KEY__"})

    def verdicts(run):
        run = run._replace(live_checks=notes)
        checks = [as_live(asserts, check, run) for check in asserts.check(case, run.output, run)]
        return [check and check.passed for check in checks]

    assert verdicts(recorded) == [True, True, True, True]
    assert verdicts(run_of(answer(), answer(), output=recorded.output)) == [False, None, True, True]


def test_a_suite_of_outputs_has_no_calls_to_give(tmp_path):
    (tmp_path / "checks.py").write_text("def quiet(output, case, calls): return not calls\n")
    asserts = Asserts(suite_of()._replace(root=tmp_path, outputs=tmp_path / "outputs.json"))
    case = Case("c", asserts=("python:checks:quiet", "not-python:checks:quiet", "not-tool-called:a"))
    assert not any(check.passed for check in asserts.check(case, "done", Run("c", "done")))

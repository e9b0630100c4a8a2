"""Replays a suite with today's values, which shows whether `tune` has anything to improve on."""

import random
from collections.abc import Sequence

from evalkit.api.runs import run_cases
from evalkit.api.tune_replays import compared_cases
from evalkit.errors import EvalkitError
from evalkit.grade.grader import Grader
from evalkit.model import Case, Comparison, Execution, Suite
from evalkit.runner.pool import kept_warm
from evalkit.text import clip, shell_word

_SAMPLE_SIZE = 8  # these run first, since each crash can cost an import or a whole time-out
_MAX_TRACEBACK_LINES = 12
_LINE_WIDTH = 200


def replay_today(
    suite: Suite, cases: Sequence[Case], execution: Execution, grader: Grader
) -> list[Comparison]:
    """Return the cases' comparisons in order. Raise if none is usable, or if a whole sample crashes."""

    def replay(chosen: Sequence[Case]) -> list[Comparison]:
        return compared_cases(suite, chosen, run_cases(suite, chosen, execution), grader)

    sampled = set(random.Random(0).sample([case.id for case in cases], min(_SAMPLE_SIZE, len(cases))))
    rest = [case for case in cases if case.id not in sampled]
    with kept_warm():
        compared = replay([case for case in cases if case.id in sampled])
        if rest and all(map(_has_crashed, compared)):
            raise _refusal(suite, f"all {len(compared)} cases that were tried crash", compared[0])
        if rest:
            compared += replay(rest)
    by_id = {case.id: case for case in compared}
    if all(case.is_unusable for case in compared):
        raise _refusal(suite, "no case replays", by_id[cases[0].id])
    return [by_id[case.id] for case in cases]


def _has_crashed(case: Comparison) -> bool:
    return case.verdict == "error" and not any(run.stale for run in case.runs)


def _refusal(suite: Suite, problem: str, example: Comparison) -> EvalkitError:
    reason = clip(example.reasons[0], _LINE_WIDTH)
    error = example.run.error if example.run else None
    traceback = (error or "").splitlines()[1:]  # its first line is the reason
    lines = [
        f"suite {suite.name}: {problem} even with today's values. {clip(example.id)}: {reason}",
        *(clip(line, _LINE_WIDTH) for line in traceback[-_MAX_TRACEBACK_LINES:]),
        f"Run: evalkit replay {shell_word(suite.name)}",
    ]
    return EvalkitError("\n".join(lines))

"""Replays a case once more where its recording settled a close race, and the code has been edited since.

The recording then says nothing of who wins. So the case is `stale` if the other outcome gives another result.
"""

from evalkit.capture.mode import ReplayMode
from evalkit.grade.equality import same
from evalkit.grade.ranking import drop_ignored
from evalkit.model import Json, Run, Suite
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot


def why_unknown(slot: WorkerSlot, task: Task, outcome: Outcome) -> str | None:
    """Say so if the result of an edited program rests on timing that is no longer known."""
    if not outcome.needed_trust:
        return None
    second = slot.run(task._replace(mode=ReplayMode(trusts_recording=False))).run
    results = (_result(outcome.run, slot.suite), _result(second, slot.suite))
    if not (second.error or second.stale) and same(*results, slot.suite.float_tolerance):
        return None
    return "the result depends on timing that is too close to call on the real clock"


def _result(run: Run, suite: Suite) -> Json:
    """Return all of a run that its verdict may depend on."""
    calls = [call.request for call in run.calls_in_order]
    tools = [tool.name for call in run.model_calls for tool in call.tool_calls]
    # Only a scorer or a Python assert sees the order of other calls.
    return [
        drop_ignored(run.output, suite.ignore),
        tools,
        calls if suite.keeps_model_texts else sorted(calls),
    ]

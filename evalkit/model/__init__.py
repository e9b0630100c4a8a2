"""The vocabulary: project ─Case→ runner ─Run→ grade ─Result→ compare ─Report→ report.

They are named tuples, since dataclasses take far longer to define, make and pickle.
"""

from evalkit.model.calls import CallSummary, Message, ModelCall, ModelUsage, ToolCall, Usage
from evalkit.model.comparisons import Cause, Comparison, Diff, Move, Report, Shift, SuiteReport, Verdict
from evalkit.model.results import (
    STALE_NOTES,
    Check,
    Decision,
    Fault,
    FieldChange,
    Finding,
    Note,
    Result,
    Run,
    Status,
)
from evalkit.model.settings import (
    Case,
    Engine,
    Execution,
    Function,
    Gate,
    Isolation,
    Json,
    Labeller,
    Price,
    Scorer,
    Suite,
)

__all__ = [
    "STALE_NOTES",
    "CallSummary",
    "Case",
    "Cause",
    "Check",
    "Comparison",
    "Decision",
    "Diff",
    "Engine",
    "Execution",
    "Fault",
    "FieldChange",
    "Finding",
    "Function",
    "Gate",
    "Isolation",
    "Json",
    "Labeller",
    "Message",
    "ModelCall",
    "ModelUsage",
    "Move",
    "Note",
    "Price",
    "Report",
    "Result",
    "Run",
    "Scorer",
    "Shift",
    "Status",
    "Suite",
    "SuiteReport",
    "ToolCall",
    "Usage",
    "Verdict",
]

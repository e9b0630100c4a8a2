"""Compares each assert of a case that was accepted without a pass, since its status does not tell them apart.

An assert is known by its text, so their order does not matter, and an edited one is a new one.
"""

from evalkit.grade.grader import assert_key
from evalkit.model import Case, Result


def assert_changes(case: Case, shown: Case, before: Result, after: Result) -> tuple[list[str], list[str]]:
    """Describe the asserts that were lost, and those that were won. `shown` is the case without secrets."""
    if before.status not in ("fail", "needs-judge") or before.asserts is None or after.status == "pass":
        return [], []
    lost = []
    won = []
    for key, text in dict(zip(map(assert_key, case.asserts), shown.asserts, strict=True)).items():
        held = before.asserts.get(key)
        holds = (after.asserts or {}).get(key)  # None without an output, or without a model's score
        if held and holds is None and after.has_output:
            lost.append(f"an assert that held is not decided: {text}")
        elif held and holds is None:
            lost.append(f"an assert that held has no output to check: {text}")
        elif held and not holds:
            lost.append(f"an assert that held now fails: {text}")
        elif held is None and holds is False:  # it may be an edit of one that held
            lost.append(f"a new assert fails, and that has not been accepted: {text}")
        elif held is False and holds:
            won.append(f"an assert that failed now holds: {text}")
    return lost, won

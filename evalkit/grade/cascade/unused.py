"""Says where a case's `rubric` or `expected` has no part in its grade, because an earlier tier decides."""

from evalkit.model import Case, Suite
from evalkit.project.assert_names import operator_of
from evalkit.text import count_of

_MAX_CASES_LISTED = 3

_RUBRIC_BESIDE_ASSERTS = "`rubric` is not used, since the asserts decide first"
_RUBRIC_BESIDE_SIMILARITY = "`rubric` is not used, since similarity to `expected` decides first"
_EXPECTED_BESIDE_ASSERTS = "`expected` is only an example answer, since the asserts decide"
_ADVICE = {
    _RUBRIC_BESIDE_ASSERTS: "To have it judged, write it as the assert `judge:RUBRIC`.",
    _RUBRIC_BESIDE_SIMILARITY: "To have it judged, give it a case with no `expected`.",
    _EXPECTED_BESIDE_ASSERTS: "`evalkit wiki --self-test` tries the asserts on it.",
}


def notes(case: Case, *, has_similarity: bool) -> list[str]:
    """Return a note on each unused field. `has_similarity` says whether the suite has that tier."""
    found = []
    if case.asserts:
        if case.rubric:
            found.append(_RUBRIC_BESIDE_ASSERTS)
        if case.expected and "judge" not in map(operator_of, case.asserts):  # the judge's reference answer
            found.append(_EXPECTED_BESIDE_ASSERTS)
    elif case.rubric and case.expected and has_similarity:
        found.append(_RUBRIC_BESIDE_SIMILARITY)
    return found


def unused_field_remarks(suite: Suite) -> tuple[str, ...]:
    """Return a remark for each kind of unused field in a suite. Reports print these in a green run too."""
    has_similarity = _has_similarity(suite)
    ids_by_note: dict[str, list[str]] = {note: [] for note in _ADVICE}
    for case in suite.cases:
        for note in notes(case, has_similarity=has_similarity):
            ids_by_note[note].append(case.id)
    return tuple(_remark(note, ids) for note, ids in ids_by_note.items() if ids)


def _has_similarity(suite: Suite) -> bool:
    if not any(case.rubric and case.expected for case in suite.cases):
        return False  # it would make no difference
    from evalkit.project import cascade_settings  # many suites never need it

    return cascade_settings.parse(suite.cascade, f"suite {suite.name}").embedding.provider != "none"


def _remark(note: str, ids: list[str]) -> str:
    listed = ", ".join(ids[:_MAX_CASES_LISTED])
    if len(ids) > _MAX_CASES_LISTED:
        listed += ", …"
    return f"In {count_of(len(ids), 'case')} ({listed}), {note}. {_ADVICE[note]}"

"""What `evalkit import` prints for a test set: the new cases, what was not read, and what to do next."""

from collections.abc import Iterator

from evalkit.files import display_path
from evalkit.interop.case_sets import ImportedCases
from evalkit.text import count_of, escape_controls, shell_word

_MAX_REFUSED_LISTED = 10
_WORDS = {"expected": "an expected answer", "asserts": "asserts", "rubric": "a rubric", "relevant": "labels"}


def result_lines(result: ImportedCases) -> list[str]:
    """Return the lines that say what was imported, and what to do next."""
    return list(map(escape_controls, _lines(result)))


def refusal_lines(result: ImportedCases, verbose: bool) -> Iterator[str]:
    """Yield the lines that say which cases and files were not imported, and why."""
    listed = result.refused if verbose else result.refused[:_MAX_REFUSED_LISTED]
    for refusal in listed:
        yield f"evalkit: {escape_controls(refusal)}"
    if len(listed) < len(result.refused):
        yield f"evalkit: {len(result.refused) - len(listed):,} more were not imported, which --verbose lists"


def _lines(result: ImportedCases) -> Iterator[str]:
    if result.added:
        yield f"{display_path(result.path)}: added {count_of(len(result.added), 'case')}."
    for name, words in _WORDS.items():
        count = sum(bool(getattr(case, name)) for case in result.added)
        if count:
            yield f"  {count:,} with {words}"
    if result.unchanged:
        yield f"The suite had {count_of(result.unchanged, 'case')} already."
    if not result.added:
        return
    if result.unread:
        yield f"Not read: {', '.join(result.unread)}. To read one, give --column FIELD=NAME."
    suite = shell_word(result.suite.name)
    yield ""
    yield "Next:"
    if not result.suite.outputs:
        yield f"  evalkit record {suite} --missing"
    if any(case.expected or case.rubric for case in result.added):
        has_model = result.suite.cascade.keys() & {"judge", "embedding"}
        yield f"  evalkit judge {suite}" + ("" if has_model else "  # once the suite has a `judge`")
    yield f"  evalkit accept {suite}"

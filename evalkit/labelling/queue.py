"""Takes a person through the results, one at a time."""

from collections.abc import Sequence

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.labelling.candidates import Candidate
from evalkit.project import label_files
from evalkit.project.case_fields import read_grade
from evalkit.project.grade_scale import Scale
from evalkit.project.label_files import StoredLabel


class LabelQueue:
    """The results that wait for a grade. Each grade is on the disk before the next result comes up."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.answers: list[float | None] = []  # so far; None for a result that was skipped

    @property
    def current(self) -> Candidate | None:
        """The result to grade now, or None after the last."""
        is_done = len(self.answers) == len(self.candidates)
        return None if is_done else self.candidates[len(self.answers)]

    @property
    def graded(self) -> int:
        """The number of results that have got a grade."""
        return len(self.answers) - self.answers.count(None)

    @property
    def waiting(self) -> list[Candidate]:
        """The results that were skipped, or have not come up."""
        skipped = [each for each, grade in zip(self.candidates, self.answers, strict=False) if grade is None]
        return [*skipped, *self.candidates[len(self.answers) :]]

    def answer(self, grade: float | None) -> None:
        """Store the current result's grade, or skip it with None."""
        candidate = self.candidates[len(self.answers)]
        if grade is not None:
            try:
                grade = read_new_grade(grade, candidate.scale)
            except InvalidValue as problem:
                raise EvalkitError(f"suite {candidate.suite.name}: {problem}") from None
            label_files.update(candidate.suite, "person", {candidate.id: StoredLabel(grade)})
        self.answers.append(grade)

    def undo(self) -> None:
        """Take back the last answer, if there is one."""
        if self.answers and self.answers.pop() is not None:
            candidate = self.candidates[len(self.answers)]
            label_files.update(candidate.suite, "person", {candidate.id: None})


def read_new_grade(value: object, scale: Scale) -> float:
    """Return the grade that a person gave. Raise `InvalidValue` if it is not on the suite's scale."""
    grade = read_grade(value)
    if not scale.bottom <= grade <= scale.highest:
        raise InvalidValue(
            f"the suite's grades go from {scale.bottom} to {scale.highest}, and {grade} would outweigh them."
            " Keep to that scale, or first widen it with a label in a case file."
        )
    return grade

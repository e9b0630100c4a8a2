"""The range of a suite's grades. New labels must keep to it, or they would outweigh the others."""

from collections.abc import Iterable
from typing import NamedTuple

from evalkit.model import Case

USUAL_TOP = 3  # of a model's grades, and of a suite that has none of its own
_DECIMALS = 4


class Scale(NamedTuple):
    """The grades in a suite's case files and qrels."""

    bottom: float = 0
    top: float = USUAL_TOP
    is_whole: bool = True

    @classmethod
    def of(cls, cases: Iterable[Case]) -> "Scale":
        """Return the cases' scale. The labels that `evalkit label` added do not move it."""
        grades: set[float] = {0}
        for case in cases:
            labels = case.relevant or {}
            grades.update(grade for key, grade in labels.items() if key not in case.added_labels)
        return cls(min(grades), max(grades) or USUAL_TOP, all(grade % 1 == 0 for grade in grades))

    @property
    def highest(self) -> float:
        """The highest grade that a person may give. A suite with 1s and 2s may just have no 3 yet."""
        return 1 if self.top <= 1 else max(self.top, USUAL_TOP)

    def from_usual(self, grade: float) -> float:
        """Return what a grade from 0 to 3 comes to on this scale."""
        stretched = self.top * grade / USUAL_TOP
        return round(stretched) if self.is_whole else round(stretched, _DECIMALS)

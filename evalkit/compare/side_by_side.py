"""What `compare_variants` returns: a suite's variants, each compared with the first."""

from collections.abc import Iterator
from typing import NamedTuple

from evalkit.model import Comparison, SuiteReport


class SideBySide(NamedTuple):
    """One suite's variants. Each report has the same cases, in the same order.

    Means and shifts leave out every case that is stale or has crashed in any of the variants.
    """

    reports: tuple[SuiteReport, ...]  # the base first, which is the others' baseline
    left_out: tuple[str, ...] = ()  # the ids of those cases

    @property
    def name(self) -> str:
        """The suite's name."""
        return self.reports[0].suite.table_name

    @property
    def variants(self) -> list[str]:
        """The variants' names."""
        return [report.suite.variant for report in self.reports]

    def rows(self) -> Iterator[tuple[Comparison, ...]]:
        """Yield each case as every variant ran it."""
        return zip(*(report.cases for report in self.reports), strict=True)


class VariantReport(NamedTuple):
    """The variants of each suite, side by side."""

    suites: tuple[SideBySide, ...]

    @property
    def reports(self) -> tuple[SuiteReport, ...]:
        """The report of every variant of every suite."""
        return tuple(report for suite in self.suites for report in suite.reports)

    @property
    def ok(self) -> bool:
        """Whether every case could be compared, and every variant passes the gate."""
        return all(report.ok for report in self.reports)

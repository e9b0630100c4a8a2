"""What the asserts, or the scorers, of one suite share."""

import sys
from functools import cached_property

from evalkit.grade.asserts.check_process import CheckProcess, Preparation
from evalkit.model import Json, Suite
from evalkit.project.redacted_cases import RedactedCases


class Context:
    """A suite, with the process that its checks run in."""

    def __init__(self, suite: Suite, prepare: Preparation = None) -> None:
        self.suite = suite
        self.process = CheckProcess(suite.root, suite.python_path, prepare)

    @cached_property
    def redacted(self) -> RedactedCases:
        """Return what knows the suite's secrets. It is made on first use, which few suites reach."""
        return RedactedCases(self.suite)

    def show_printed_text(self, output: Json) -> None:
        """Copy to stderr, without secrets, what a user's function printed about an output."""
        printed = self.process.take_printed_text()
        if printed:
            redactor = self.redacted.redactor
            redactor.value(output)  # so that it learns the secrets that an outputs file still holds
            sys.stderr.write(redactor.message(printed))

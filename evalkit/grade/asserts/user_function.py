"""A function of the user's that grades an output. It runs in the check process."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from evalkit.grade.asserts import python_function
from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.context import Context
from evalkit.model import Case, Json, Run

T = TypeVar("T")


class UserFunction:
    """A function of (output), (output, case) or (output, case, calls)."""

    def __init__(self, name: str, context: Context) -> None:
        self._name = name
        self._context = context

    @property
    def takes_case(self) -> bool:
        """Whether it asks for the case. Raise CheckError if it cannot be imported."""
        return self._argument_count >= 2

    @property
    def takes_calls(self) -> bool:
        """Whether it asks for the calls. Raise CheckError if it cannot be imported."""
        return self._argument_count >= 3

    def apply(self, caller: Callable[..., T], output: Json, case: Case, run: Run | None) -> T:
        """Have `caller` call it with the arguments that it asks for."""
        try:
            arguments = [output, case] if self.takes_case else [output]
            if self.takes_calls:
                if run is None or self._context.suite.outputs:  # an empty list would pass for "no call"
                    raise CheckError("it asks for the calls, and only a replay has those. Record a target")
                arguments.append(tuple(run.calls_in_order))
            return self.ask(caller, *arguments)
        finally:
            self._context.show_printed_text(output)

    def ask(self, question: Callable[..., T], *arguments: object) -> T:
        """Return `question(name, import_folders, *arguments)` from the check process."""
        process = self._context.process
        timeout = self._context.suite.timeout
        return process.call(timeout, question, self._name, process.import_folders, *arguments)

    @cached_property
    def _argument_count(self) -> int:
        return self.ask(python_function.count_arguments)

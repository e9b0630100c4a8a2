"""Parses a suite's asserts, each written `operator:argument`, and applies them to outputs."""

import re
from typing import NamedTuple

from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.context import Context
from evalkit.grade.asserts.operators import OPERATOR_CLASSES, Operator, Subject
from evalkit.model import Case, Check, Json, Run, Suite
from evalkit.project.assert_names import BARE_OPERATORS, OPERATORS, TAKES_TEXT
from evalkit.text import as_text, did_you_mean

_NEGATION = "not-"


class _ParsedAssert(NamedTuple):
    operator: Operator
    passed_check: Check  # made once, since most checks pass


class Asserts:
    """A suite's asserts. Each distinct one is parsed once."""

    def __init__(self, suite: Suite) -> None:
        self._context = Context(suite)
        self._parsed: dict[str, _ParsedAssert] = {}

    def check(self, case: Case, output: Json, run: Run | None = None) -> tuple[Check, ...]:
        """Apply each of the case's asserts to the output, and to the calls of the run that gave it."""
        subject = Subject(case, output, as_text(output), run)
        return tuple([self._apply(text, subject) for text in case.asserts])

    def reads_calls(self, text: str) -> bool:
        """Say whether an assert that has been applied judges the output together with the calls."""
        try:
            return text in self._parsed and self._parsed[text].operator.reads_calls()
        except CheckError:
            return False

    def why_invalid(self, text: str) -> str | None:
        """Return why this assert fails whatever the output is, if it does. None of the user's code runs."""
        try:
            self._parse(text)
        except CheckError as error:
            return str(error)
        return None

    def why_suspect(self, text: str) -> str | None:
        """Return why this assert may pass where its author means it to fail, if it may."""
        op, _, argument = text.partition(":")
        op = op.strip()
        forbids_text = op.startswith(_NEGATION) and op.removeprefix(_NEGATION) in TAKES_TEXT
        if forbids_text and re.match(r" \S", argument):
            return "the space after the colon is part of the text. Remove it, or write it as not-regex:[ ]…"
        return None

    def _apply(self, text: str, subject: Subject) -> Check:
        try:
            operator, passed_check = self._parsed.get(text) or self._parse(text)
            holds, why = operator.test(subject)
        except CheckError as error:
            op = text.partition(":")[0].strip()
            return Check(text, op, passed=False, why=str(error))
        if holds is None:
            return passed_check._replace(passed=None)
        if holds != operator.is_negated:
            return passed_check
        return passed_check._replace(passed=False, why=why)

    def _parse(self, text: str) -> _ParsedAssert:
        """Parse an assert and remember it. Raise CheckError where it is not valid."""
        op, colon, argument = text.partition(":")
        op = op.strip()
        name = op.removeprefix(_NEGATION)
        if name not in OPERATORS:
            prefix = op.removesuffix(name)
            known = [prefix + known_name for known_name in OPERATORS]
            raise CheckError(f"unknown operator {op!r}. {did_you_mean(op, known)}")
        if name in (*BARE_OPERATORS, "grounded"):
            if argument.strip():
                raise CheckError(f"{op} takes no argument")
        elif not argument:
            asks_for_empty_output = name == "equals" and colon == ":"
            if not asks_for_empty_output:
                raise CheckError(f"{op} needs an argument after a colon")
        operator = OPERATOR_CLASSES[name](argument, self._context, is_negated=name != op)
        self._parsed[text] = _ParsedAssert(operator, Check(text, op, passed=True))
        return self._parsed[text]

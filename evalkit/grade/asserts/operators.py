"""Tier 1: `operator:argument`, applied to an output."""

import re
import sys
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

from evalkit.errors import EvalkitError
from evalkit.files import read_text
from evalkit.grade.asserts import json_path, json_text, regex
from evalkit.grade.asserts.check_process import CheckError, CheckProcess
from evalkit.model import Case, Check, Json, Suite
from evalkit.project.assert_names import BARE_OPERATORS, OPERATORS, TAKES_TEXT
from evalkit.project.redacted_cases import RedactedCases
from evalkit.text import as_text, did_you_mean


class Subject(NamedTuple):
    case: Case
    output: Json
    text: str


Test: TypeAlias = Callable[[Subject], bool | tuple[bool, str]]  # whether it holds, perhaps with why

_SQL_VERB = re.compile(r"[\s(]*(select|insert|update|delete|with|create|alter|drop|merge|explain)[\s(]", re.I)
_SQL_CLAUSE = re.compile(r"\s((from|into|set|table|where)[\s(]|values\b)|;\Z", re.I)


class Asserts:
    """A suite's asserts. Each distinct one is parsed once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._helper = CheckProcess(suite.root, suite.python_path)
        self._parsed: dict[str, tuple[Check, bool, Test]] = {}

    def check(self, case: Case, output: Json) -> tuple[Check, ...]:
        subject = Subject(case, output, as_text(output))
        return tuple([self._apply(text, subject) for text in case.asserts])

    def fault(self, text: str) -> str | None:
        """Why this assert fails whatever the output is, if it does. Runs none of the user's code."""
        try:
            self._parse(text)
        except CheckError as error:
            return str(error)
        return None

    def doubt(self, text: str) -> str | None:
        """Why this assert may hold where its author means it to fail."""
        op, _, argument = text.partition(":")
        if op.strip() in (f"not-{name}" for name in TAKES_TEXT) and re.match(r" \S", argument):
            return "the space after the colon is part of the text. Remove it, or write it as not-regex:[ ]…"
        return None

    def _apply(self, text: str, subject: Subject) -> Check:
        try:
            passed, wanted, test = self._parsed.get(text) or self._parse(text)
            answer = test(subject)
        except CheckError as error:
            return Check(text, text.partition(":")[0].strip(), False, str(error))
        held, why = answer if isinstance(answer, tuple) else (answer, None)
        return passed if held == wanted else passed._replace(passed=False, why=why)

    def _parse(self, text: str) -> tuple[Check, bool, Test]:
        op, colon, argument = text.partition(":")
        op = op.strip()
        name = op.removeprefix("not-")
        if name not in OPERATORS:
            known = [op.removesuffix(name) + each for each in OPERATORS]
            raise CheckError(f"unknown operator {op!r}. {did_you_mean(op, known)}")
        if name in BARE_OPERATORS:
            if argument.strip():
                raise CheckError(f"{op} takes no argument")
        elif not (colon if name == "equals" else argument):  # `equals:` asks for an empty output
            raise CheckError(f"{op} needs an argument after a colon")
        self._parsed[text] = Check(text, op, True), name == op, self._test(name, argument, name != op)
        return self._parsed[text]

    def _test(self, name: str, argument: str, negated: bool) -> Test:
        match name:
            case "equals":
                return lambda it: it.text.strip() == argument.strip()
            case "contains":
                return lambda it: argument in it.text
            case "icontains":
                return lambda it: argument.lower() in it.text.lower()
            case "starts-with":
                return lambda it: it.text.startswith(argument) or it.text.lstrip().startswith(argument)
            case "contains-any" | "contains-all":
                items = _items(argument)
                return lambda it: _contains(items, it.text, every=name == "contains-all")
            case "regex":
                search = regex.searcher(argument, self._helper)
                return lambda it: search(it.text)
            case "is-sql-ish":
                return lambda it: bool(_SQL_VERB.match(it.text) and _SQL_CLAUSE.search(it.text.rstrip()))
            case "is-json":
                return _on_json(lambda document: (True, "the output is JSON"))
            case "contains-json":
                return self._contains_json
            case "json-path":
                compare = json_path.comparison(argument, every=not negated)
                return lambda it: compare(_document(it))
            case "json-schema":
                return self._schema(argument.strip())
            case _:
                return self._python(argument.strip())

    def _contains_json(self, it: Subject) -> bool:
        if len(it.text) < 2000:  # each false start costs up to the text's length
            return json_text.has_embedded(it.text)
        return self._helper.call(regex.SECONDS, json_text.has_embedded, it.text)

    def _schema(self, argument: str) -> Test:
        from evalkit.grade.asserts import json_schema

        try:
            schema = argument if argument.startswith("{") else read_text(self._suite.root / argument)
        except (EvalkitError, ValueError) as error:
            raise CheckError(str(error)) from None
        json_schema.validator(schema)
        # A schema's patterns can backtrack and its references can loop, so it runs in the helper.
        limit = self._suite.timeout if '"pattern' not in schema else regex.SECONDS
        return _on_json(lambda document: self._helper.call(limit, json_schema.validate, schema, document))

    def _python(self, name: str) -> Test:
        from evalkit.grade.asserts import python_function

        if not re.fullmatch(r"[\w.]+[:.][\w.]+", name):
            raise CheckError("expected python:module:function")
        helper = self._helper

        def test(it: Subject) -> tuple[bool, str]:
            try:
                return helper.call(
                    self._suite.timeout, python_function.run, name, helper.imports, it.output, it.case
                )
            finally:
                if printed := helper.printed():
                    self._redacted.redactor.value(it.output)  # an outputs file's secrets are still in it
                    sys.stderr.write(self._redacted.redactor.message(printed))

        return test

    @cached_property
    def _redacted(self) -> RedactedCases:
        return RedactedCases(self._suite)


def _items(argument: str) -> list[str]:
    """A JSON list, or text split at its commas."""
    if argument.lstrip().startswith("["):
        try:
            items = [as_text(item) for item in json_text.parse(argument)]
        except ValueError as error:
            raise CheckError(f'expected a JSON list such as ["a", "b"]: {error}') from None
    else:
        items = [item.strip() for item in argument.split(",")]
    if not items or not all(items):
        raise CheckError("the list is empty or has an empty item")
    return items


def _contains(items: list[str], text: str, every: bool) -> tuple[bool, str]:
    found = [item for item in items if item in text]
    if len(found) == len(items) or (found and not every):
        return True, "found " + ", ".join(map(repr, found))
    return False, "lacks " + ", ".join(repr(item) for item in items if item not in found)


def _document(it: Subject) -> Json:
    try:
        return json_text.parse(it.text) if isinstance(it.output, str) else it.output
    except ValueError as error:
        raise CheckError(f"the output is not JSON: {error}") from None


def _on_json(test: Callable[[Json], tuple[bool, str]]) -> Test:
    def on_text(it: Subject) -> tuple[bool, str]:
        try:
            document = json_text.parse(it.text)
        except ValueError as error:
            return False, f"the output is not JSON: {error}"
        return test(document)

    return on_text

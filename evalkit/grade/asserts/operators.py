"""What each assert operator does.

To add one, write a subclass of `Operator`, give it a row in `OPERATOR_CLASSES` at the end of this file, and
list its name in `project/assert_names.py`. Its `not-` form then works too.
"""

import re
from typing import NamedTuple, TypeAlias

from evalkit.errors import EvalkitError
from evalkit.files import read_text
from evalkit.grade.asserts import json_text, regex
from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.context import Context
from evalkit.grade.asserts.json_path import PathCondition
from evalkit.grade.asserts.tool_calls import ToolCalled, ToolOrder
from evalkit.model import Case, Json, Run
from evalkit.text import as_text

Answer: TypeAlias = tuple[bool | None, str | None]  # whether the operator holds, and perhaps what it found

_SQL_VERB = re.compile(r"[\s(]*(select|insert|update|delete|with|create|alter|drop|merge|explain)[\s(]", re.I)
_SQL_CLAUSE = re.compile(r"\s((from|into|set|table|where)[\s(]|values\b)|;\Z", re.I)

# Each false start in a search for JSON can cost the text's whole length, so long texts need a time limit.
_LONG_TEXT = 2000


class Subject(NamedTuple):
    """What an assert is applied to."""

    case: Case
    output: Json
    text: str  # the output itself if that is text, and otherwise its JSON
    run: Run | None  # the replay that gave the output, if one did


class Operator:
    """An operator with its argument. Both methods raise CheckError where the check cannot be made."""

    def __init__(self, argument: str, context: Context, *, is_negated: bool) -> None:
        self.argument = argument
        self.context = context
        self.is_negated = is_negated
        self.prepare()

    def prepare(self) -> None:
        """Parse the argument, once. `lint` gets here too, so this must run none of the user's code."""

    def test(self, subject: Subject) -> Answer:
        """Say whether the operator holds. The caller applies `not-`."""
        raise NotImplementedError

    def reads_calls(self) -> bool:
        """Say whether it judges the output together with the run's calls."""
        return False


class _Equals(Operator):
    def test(self, subject: Subject) -> Answer:
        return subject.text.strip() == self.argument.strip(), None


class _Contains(Operator):
    def test(self, subject: Subject) -> Answer:
        return self.argument in subject.text, None


class _ContainsIgnoringCase(Operator):
    def test(self, subject: Subject) -> Answer:
        return self.argument.lower() in subject.text.lower(), None


class _StartsWith(Operator):
    def test(self, subject: Subject) -> Answer:
        text = subject.text
        return text.startswith(self.argument) or text.lstrip().startswith(self.argument), None


class _ContainsAny(Operator):
    def prepare(self) -> None:
        self._items = _parse_list(self.argument)

    def test(self, subject: Subject) -> Answer:
        present = [item for item in self._items if item in subject.text]
        if present:
            return True, f"found {_quote_all(present)}"
        return False, f"lacks {_quote_all(self._items)}"


class _ContainsAll(Operator):
    def prepare(self) -> None:
        self._items = _parse_list(self.argument)

    def test(self, subject: Subject) -> Answer:
        missing = [item for item in self._items if item not in subject.text]
        if missing:
            return False, f"lacks {_quote_all(missing)}"
        return True, f"found {_quote_all(self._items)}"


class _Regex(Operator):
    def prepare(self) -> None:
        self._pattern = regex.TimeLimitedPattern(self.argument, self.context.process)

    def test(self, subject: Subject) -> Answer:
        return self._pattern.is_found_in(subject.text), None


class _IsSqlIsh(Operator):
    """The text starts with a verb of SQL, and has one of its clauses or a final semicolon."""

    def test(self, subject: Subject) -> Answer:
        if not _SQL_VERB.match(subject.text):
            return False, None
        return _SQL_CLAUSE.search(subject.text.rstrip()) is not None, None


class _IsJson(Operator):
    def test(self, subject: Subject) -> Answer:
        try:
            json_text.parse(subject.text)
        except ValueError as error:
            return False, _not_json(error)
        return True, "the output is JSON"


class _ContainsJson(Operator):
    def test(self, subject: Subject) -> Answer:
        if len(subject.text) < _LONG_TEXT:
            return json_text.contains_json(subject.text), None
        return self.context.process.call(regex.TIME_LIMIT, json_text.contains_json, subject.text), None


class _JsonPath(Operator):
    def prepare(self) -> None:
        # A `*` means every item. Under `not-` it means no item, which is the negation of any item.
        self._condition = PathCondition(self.argument, for_every_item=not self.is_negated)

    def test(self, subject: Subject) -> Answer:
        document = subject.output
        if isinstance(document, str):
            try:
                document = json_text.parse(document)
            except ValueError as error:
                raise CheckError(_not_json(error)) from None
        return self._condition.test(document)


class _JsonSchema(Operator):
    """The argument is a schema, or the path of a file that holds one."""

    def prepare(self) -> None:
        from evalkit.grade.asserts import json_schema  # slow to import

        self._schema = self._read_schema()
        json_schema.validator(self._schema)
        self._validate = json_schema.validate
        if '"pattern' in self._schema:
            self._time_limit = regex.TIME_LIMIT
        else:
            self._time_limit = self.context.suite.timeout

    def _read_schema(self) -> str:
        argument = self.argument.strip()
        if argument.startswith("{"):
            return argument
        try:
            return read_text(self.context.suite.root / argument)
        except (EvalkitError, ValueError) as error:
            raise CheckError(str(error)) from None

    def test(self, subject: Subject) -> Answer:
        try:
            document = json_text.parse(subject.text)
        except ValueError as error:
            return False, _not_json(error)
        # A schema's patterns can backtrack and its references can loop, so it runs under a time limit.
        return self.context.process.call(self._time_limit, self._validate, self._schema, document)


class _Python(Operator):
    """The argument names a function of the user's, which runs in the check process."""

    def prepare(self) -> None:
        from evalkit.grade.asserts import python_function  # slow to import
        from evalkit.grade.asserts.user_function import UserFunction

        self._run = python_function.run
        name = self.argument.strip()
        if not re.fullmatch(r"[\w.]+[:.][\w.]+", name):
            raise CheckError("expected python:module:function")
        self._function = UserFunction(name, self.context)

    def test(self, subject: Subject) -> Answer:
        return self._function.apply(self._run, subject.output, subject.case, subject.run)

    def reads_calls(self) -> bool:
        return self._function.takes_calls


class _ToolCalled(Operator):
    def prepare(self) -> None:
        self._condition = ToolCalled(self.argument)

    def test(self, subject: Subject) -> Answer:
        return self._condition.test(subject.run)


class _ToolOrder(Operator):
    def prepare(self) -> None:
        self._condition = ToolOrder(self.argument)

    def test(self, subject: Subject) -> Answer:
        return self._condition.test(subject.run)


class _ByModel(Operator):
    """A model's score decides this, so it is left open for `cascade/model_asserts.py`."""

    def test(self, subject: Subject) -> Answer:
        return None, None


class _Similar(_ByModel):
    def prepare(self) -> None:
        if not self.argument.strip():
            raise CheckError("similar needs a text after the colon")


class _Judge(_ByModel):
    def prepare(self) -> None:
        if not self.argument.strip():
            raise CheckError("judge needs a rubric after the colon")
        prompt = (self.context.suite.cascade.get("judge") or {}).get("rubric_prompt")
        if prompt and "{rubric}" not in prompt:
            raise CheckError("judge.rubric_prompt has no {rubric}, so the judge would not see this. Add it")


class _Grounded(_ByModel):
    def prepare(self) -> None:
        if self.context.suite.outputs:
            raise CheckError("an outputs file does not say what a model was given. Record a target")


def _parse_list(argument: str) -> list[str]:
    """Return the items of a JSON list, or of text split at its commas."""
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


def _quote_all(items: list[str]) -> str:
    return ", ".join(map(repr, items))


def _not_json(error: ValueError) -> str:
    return f"the output is not JSON: {error}"


OPERATOR_CLASSES: dict[str, type[Operator]] = {
    "equals": _Equals,
    "contains": _Contains,
    "icontains": _ContainsIgnoringCase,
    "starts-with": _StartsWith,
    "contains-any": _ContainsAny,
    "contains-all": _ContainsAll,
    "regex": _Regex,
    "is-sql-ish": _IsSqlIsh,
    "is-json": _IsJson,
    "contains-json": _ContainsJson,
    "json-path": _JsonPath,
    "json-schema": _JsonSchema,
    "python": _Python,
    "tool-called": _ToolCalled,
    "tool-order": _ToolOrder,
    "similar": _Similar,
    "judge": _Judge,
    "grounded": _Grounded,
}

"""The names of the assert operators. `grade/asserts/operators.py` says what each one does."""

from functools import cache

TAKES_TEXT = ("contains", "icontains", "starts-with", "regex")
TAKES_LIST = ("contains-any", "contains-all")
TOOL_OPERATORS = ("tool-called", "tool-order")  # these read the calls, and not the output
_TAKES_OTHER = ("json-schema", "json-path", "python")
OPERATORS_WITH_ARGUMENT = ("equals", *TAKES_TEXT, *TAKES_LIST, *_TAKES_OTHER, *TOOL_OPERATORS)
BARE_OPERATORS = ("is-json", "is-sql-ish", "contains-json")  # these take no argument
MODEL_OPERATORS = ("similar", "judge", "grounded")  # a model's score decides these
OPERATORS = (*OPERATORS_WITH_ARGUMENT, *BARE_OPERATORS, *MODEL_OPERATORS)


@cache  # it is asked several times about each assert
def operator_of(text: str) -> str:
    """Return the name of an assert's operator, without any `not-`."""
    return text.partition(":")[0].strip().removeprefix("not-")

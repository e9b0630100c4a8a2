"""The names of the assert operators. `grade/asserts/operators.py` says what each one does."""

TAKES_TEXT = ("contains", "icontains", "starts-with", "regex")


BARE_OPERATORS = ("is-json", "is-sql-ish", "contains-json")


OPERATORS_WITH_ARGUMENT = (
    "equals",
    *TAKES_TEXT,
    "contains-any",
    "contains-all",
    "json-schema",
    "json-path",
    "python",
)


OPERATORS = (*OPERATORS_WITH_ARGUMENT, *BARE_OPERATORS)

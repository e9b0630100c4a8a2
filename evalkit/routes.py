"""The parts of a suite's `route`, such as "GET /items/{id}?q={query}"."""

import re

WHOLE_INPUT = "input"
METHODS_WITH_BODY = ("POST", "PUT", "PATCH", "QUERY")
EXAMPLE = "GET /search?q={input}"

_FIELD = r"\{([^{}]+)\}"


def is_route(text: str) -> bool:
    """Say whether a text is a method and a path."""
    return re.fullmatch(r"[A-Z]+ /\S*", text) is not None


def field_names(route: str) -> list[str]:
    """Return the names that stand in braces, in order."""
    return re.split(_FIELD, route)[1::2]


def fixed_pieces(route: str) -> list[str]:
    """Return the text before, between and after the fields."""
    return re.split(_FIELD, route)[::2]

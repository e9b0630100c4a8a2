"""Finds the statements of a program that could pick out one exact value, which no stand-in would equal.

Those are the ones that decide something, all that feed those or run only if they say so, and the ones that
hold a text. A library may decide in any call, so those and their feeders count too, but for their numbers.
Names are followed without regard to scope, which takes too much rather than too little.
"""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from evalkit.capture.functions.syntax import FUNCTIONS, IMPORTS, changed_object, dotted, spell, walk

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_BRANCHES = (ast.If, ast.While, ast.Match, ast.For, ast.AsyncFor, ast.Try, ast.TryStar)
_CHOICES = (ast.Compare, ast.BoolOp, ast.IfExp, ast.If, ast.While, ast.Match, ast.match_case, ast.Assert)
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_SEARCHES = {
    *("get", "getattr", "pop", "index", "count", "find", "rfind", "remove", "discard", "replace", "filter"),
    *("startswith", "endswith", "removeprefix", "removesuffix", "match", "fullmatch", "search", "findall"),
    *("sub", "intersection", "difference", "isdisjoint", "issubset", "isin", "contains", "eq", "ne"),
}
# Calls that look nothing up.
_ARITHMETIC = {
    *("abs", "round", "min", "max", "sum", "len", "float", "int", "pow", "log", "exp", "sqrt", "mean"),
    *("sorted", "sort", "reversed", "range", "enumerate", "zip", "list", "tuple", "append", "extend"),
    *("items", "values", "keys"),
}
_NUMBER = re.compile(r"(?<=[=;])[\d.]+(e[+-]\d+)?(?=[,;)])")
_LOGS = ("print", "logging", "logger", "log")


class _Statement(NamedTuple):
    """A statement, without those inside it."""

    text: str
    decides: bool
    is_rule: bool  # whatever it feeds
    uses: set[str]  # a function's parameters come from `name()`, which stands for its callers
    gives: set[str]
    calls: frozenset[str] = frozenset()
    defines: str = ""


def rules_in(sources: Iterable[bytes]) -> list[str]:
    """Return those statements of these Python files, in their order. Raise SyntaxError for other code."""
    statements = [each for source in sources for each in _statements(ast.parse(source).body)]
    known = _ARITHMETIC | {each.defines for each in statements if each.defines}
    deciding = _with_feeders(statements, lambda each: each.decides)
    asking = _with_feeders(statements, lambda each: not each.calls <= known)
    rules = []
    for number, each in enumerate(statements):
        if each.is_rule or number in deciding:
            rules.append(each.text)
        elif number in asking:
            rules.append(_NUMBER.sub("0", each.text))
    return rules


def _with_feeders(statements: Sequence[_Statement], is_wanted: Callable[[_Statement], bool]) -> set[int]:
    """Return the positions of some statements, and of all that feed them."""
    feeders: dict[str, list[int]] = defaultdict(list)
    for number, statement in enumerate(statements):
        for name in statement.gives:
            feeders[name].append(number)
    found = [number for number, statement in enumerate(statements) if is_wanted(statement)]
    for number in found:  # which grows, until each name has been followed once
        for name in statements[number].uses:
            found += feeders.pop(name, ())
    return set(found)


def _statements(
    block: Sequence[Any], owner: str = "", depth: int = 0, *, is_conditional: bool = False
) -> Iterator[_Statement]:
    for node in block:
        head = copy.copy(node)
        inner = {name: getattr(node, name) for name in _BLOCKS if getattr(node, name, None)}
        vars(head).update({name: [] for name in inner})
        if not _is_remark(head):
            yield _statement(head, owner, depth, is_conditional)
        branches = isinstance(node, _BRANCHES)
        inner_owner = node.name if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else owner
        for name, statements in inner.items():
            yield _Statement(name, False, branches, set(), set())
            yield from _statements(
                statements, inner_owner, depth + 1, is_conditional=is_conditional or branches
            )
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):  # what follows a jump may never run
            is_conditional = is_conditional or any(isinstance(each, _JUMPS) for each in walk(node))


def _statement(head: ast.AST, owner: str, depth: int, is_conditional: bool) -> _Statement:
    nodes = list(walk(head))
    uses = set(map(_name_of, nodes)) - {""}
    gives = {f"{name}()" for name in uses}
    for node in nodes:
        gives.update(changed_object(node))
        if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
            gives.add(_name_of(node))
        elif isinstance(node, ast.Return | ast.Yield | ast.YieldFrom):
            gives.add(owner)
        elif isinstance(node, ast.keyword):  # it may set an attribute
            gives.add(node.arg or "")
    if isinstance(head, (ast.Expr, ast.ClassDef, *IMPORTS)):  # a call may change whatever it is given
        gives |= uses
    if isinstance(head, FUNCTIONS):
        gives.add(head.name)
    if isinstance(head, (*FUNCTIONS, ast.ClassDef)):
        uses.discard(head.name)
        uses.add(f"{owner if head.name == '__init__' else head.name}()")
    has_text = any(isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) for node in nodes)
    is_rule = is_conditional or has_text or isinstance(head, IMPORTS)
    calls = frozenset(_name_of(node.func) for node in nodes if isinstance(node, ast.Call))
    defines = head.name if isinstance(head, (*FUNCTIONS, ast.ClassDef)) else ""
    return _Statement(
        f"{depth} {spell(head)}", any(map(_decides, nodes)), is_rule, uses, gives, calls, defines
    )


def _name_of(node: ast.AST) -> str:
    fields = vars(node)
    return str(fields.get("id") or fields.get("attr") or fields.get("arg") or fields.get("name") or "")


def _decides(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        return not isinstance(node.slice, ast.Constant | ast.Slice)
    if isinstance(node, ast.comprehension):
        return bool(node.ifs)
    if isinstance(node, ast.keyword) and node.arg == "key":  # as in `sorted(names, key=RANKS.get)`
        return _name_of(node.value) in _SEARCHES or _name_of(node.value).startswith("__")
    if isinstance(node, ast.BinOp):  # of sets
        return isinstance(node.op, ast.BitAnd)
    return isinstance(node, _CHOICES) or (isinstance(node, ast.Call) and _name_of(node.func) in _SEARCHES)


def _is_remark(node: ast.AST) -> bool:
    """Say whether a statement is a docstring, or only writes to a log."""
    if not isinstance(node, ast.Expr):
        return False
    if isinstance(node.value, ast.Call) and not any(map(_decides, walk(node))):
        return any(name.strip("_").lower() in _LOGS for name in dotted(node.value.func)[:1])
    return isinstance(node.value, ast.Constant)

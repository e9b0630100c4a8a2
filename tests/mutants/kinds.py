"""The kinds of edit. Each is given every node of a program in turn, and yields nodes to put in its place.

To add one, write it under `@kind`. It need not know whether it changes anything: the live run decides that.
"""

import ast
import copy
import itertools
import re

KINDS = []

SHORT_SLEEP = 0.002
LONG_SLEEPS = (0.7, 2.5)
TIME_OUTS = (0.05, 30)  # below and above every engine's latency
FLOAT_FACTOR = 4  # most floats are waits, and a small step would leave them too near to their rivals

KEYS = ("SHOP_API_KEY", "RERANKER_API_KEY")

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
OTHER_OPERATOR = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
OTHER_COMPARISONS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}


def is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_constant(node, value_type):
    return isinstance(node, ast.Constant) and type(node.value) is value_type


def _with(node, **fields):
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def _without(items, at):
    return items[:at] + items[at + 1 :]


def _called(node):
    """Return the last name of the function that the node calls, or None."""
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "attr", getattr(node.func, "id", None))


def _called_by(statement):
    return _called(getattr(statement, "value", None))


def _names(node, use):
    """Return the names under the node that are read (`ast.Load`) or bound (`ast.Store`)."""
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, use)}


def _with_keyword(call, name, value):
    others = [keyword for keyword in call.keywords if keyword.arg != name]
    return _with(call, keywords=[*others, ast.keyword(name, ast.Constant(value))])


def _statements(node):
    """Return each statement in the body of a function or block, with its position."""
    if not isinstance(node, ast.stmt | ast.ExceptHandler) or isinstance(node, ast.ClassDef):
        return []
    return [(at, one) for at, one in enumerate(getattr(node, "body", ())) if not is_docstring(one)]


def _independent_neighbours(node):
    for (at, first), (_, second) in itertools.pairwise(_statements(node)):
        if not _names(first, ast.Store) & _names(second, ast.Load):
            yield at, first, second


def _spliced(node, start, end, statements):
    return _with(node, body=[*node.body[:start], *statements, *node.body[end:]] or [ast.Pass()])


def _inserted(node, code):
    for at, _ in _statements(node):
        yield _spliced(node, at, at, ast.parse(code).body)


def _sleeps(node, seconds):
    yield from _inserted(node, f"from time import sleep as pause\npause({seconds})")
    if isinstance(node, ast.AsyncFunctionDef | ast.AsyncWith):
        yield from _inserted(node, f"from asyncio import sleep as pause\nawait pause({seconds})")


def _renamed(node, old):
    new = copy.deepcopy(node)
    for one in ast.walk(new):
        if isinstance(one, ast.Name) and one.id == old:
            one.id = f"{old}_renamed"
        elif isinstance(one, FUNCTIONS) and one.name == old:
            one.name = f"{old}_renamed"
    return new


def kind(make):
    KINDS.append(make)
    return make


@kind
def whole_number(node):
    if _is_constant(node, int):
        yield ast.Constant(node.value + 1)
        yield ast.Constant(abs(node.value - 1))


@kind
def wait_or_weight(node):
    if _is_constant(node, float):
        yield ast.Constant(node.value * FLOAT_FACTOR or 1.0)
        yield ast.Constant(node.value / FLOAT_FACTOR)


@kind
def flag(node):
    if _is_constant(node, bool):
        yield ast.Constant(not node.value)


@kind
def text(node):
    if _is_constant(node, str):
        yield ast.Constant(node.value + "x")


@kind
def other_key(node):
    if _is_constant(node, str) and node.value in KEYS:
        yield from (ast.Constant(name) for name in KEYS if name != node.value)


@kind
def broken_credential(node):
    """The f of an f-string is lost, or the scheme before its value."""
    if isinstance(node, ast.JoinedStr) and ast.unparse(node)[2:].startswith("Bearer "):
        yield ast.Constant(ast.unparse(node)[2:-1])
        yield ast.JoinedStr(node.values[1:])


@kind
def comparison(node):
    if isinstance(node, ast.Compare):
        for other in OTHER_COMPARISONS[type(node.ops[0])]:
            yield _with(node, ops=[other(), *node.ops[1:]])


@kind
def operator(node):
    if isinstance(node, ast.UnaryOp):
        yield node.operand
    elif type(getattr(node, "op", None)) in OTHER_OPERATOR:
        yield _with(node, op=OTHER_OPERATOR[type(node.op)]())


@kind
def dropped_statement(node):
    for at, statement in _statements(node):
        binds_a_name = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
        if not binds_a_name:  # that would nearly always be a NameError
            yield _spliced(node, at, at + 1, [])


@kind
def repeated_statement(node):
    for at, statement in _statements(node):
        if not isinstance(statement, ast.Return):
            yield _spliced(node, at, at, [statement])


@kind
def swapped_statements(node):
    for at, first, second in _independent_neighbours(node):
        yield _spliced(node, at, at + 2, [second, first])


@kind
def swapped_calls(node):
    """Two reads, which may change places, or a read and a write, which may not."""
    for at, first, second in _independent_neighbours(node):
        if _called_by(first) and _called_by(second):
            yield _spliced(node, at, at + 2, [second, first])


@kind
def statement_copied_over_another(node):
    """One call is lost, and another is made twice."""
    for (_, kept), (at, lost) in itertools.permutations(_statements(node), 2):
        if _called_by(kept) and _called_by(kept) == _called_by(lost):
            yield _spliced(node, at, at + 1, [_with(lost, value=kept.value)])


@kind
def dropped_keyword(node):
    if isinstance(node, ast.Call):
        for at in range(len(node.keywords)):
            yield _with(node, keywords=_without(node.keywords, at))


@kind
def dropped_item(node):
    if isinstance(node, ast.Dict):
        for at in range(len(node.keys)):
            yield ast.Dict(_without(node.keys, at), _without(node.values, at))


@kind
def dropped_header(node):
    if isinstance(node, ast.Dict) and any(re.match("'[A-Z]", ast.unparse(key)) for key in node.keys if key):
        yield from dropped_item(node)


@kind
def dropped_decorator(node):
    if getattr(node, "decorator_list", None):
        yield _with(node, decorator_list=[])


@kind
def long_sleep(node):
    for seconds in LONG_SLEEPS:
        yield from _sleeps(node, seconds)


@kind
def changed_sleep(node):
    if _called(node) == "sleep":
        for factor in (0, FLOAT_FACTOR):
            yield _with(node, args=[ast.BinOp(node.args[0], ast.Mult(), ast.Constant(factor))])


@kind
def worker_count(node):
    if _called(node) in ("ThreadPoolExecutor", "Semaphore"):
        for count in (1, 2, 16):
            yield _with(node, args=[ast.Constant(count)], keywords=[])


@kind
def time_out(node):
    if isinstance(node, ast.keyword) and node.arg == "timeout":
        for seconds in TIME_OUTS:
            yield _with(node, value=ast.Constant(seconds))


@kind
def sort_order(node):
    if _called(node) in ("sorted", "sort"):
        is_reversed = any(keyword.arg == "reverse" for keyword in node.keywords)
        yield _with_keyword(node, "reverse", not is_reversed)
    elif _called(node) == "max":
        yield _with(node, func=ast.Name("min"))


@kind
def slice_bounds(node):
    if isinstance(node, ast.Slice):
        yield _with(node, lower=ast.Constant(1))
        yield _with(node, upper=None)


# These are meant to change nothing.


@kind
def renamed_local(node):
    if isinstance(node, FUNCTIONS):
        for old in sorted(_names(node, ast.Store)):
            yield _renamed(node, old)


@kind
def renamed_function(node):
    if isinstance(node, ast.Module):
        used = _names(node, ast.Load)
        for function in node.body:
            if isinstance(function, FUNCTIONS) and function.name in used:
                yield _renamed(node, function.name)


@kind
def reordered_keys(node):
    if isinstance(node, ast.Dict):
        yield ast.Dict(node.keys[::-1], node.values[::-1])


@kind
def comment(node):
    for at, _ in _statements(node):
        yield _spliced(node, at, at, [ast.Expr(ast.Name("# A comment."))])


@kind
def short_sleep(node):
    yield from _sleeps(node, SHORT_SLEEP)


@kind
def unused_computation(node):
    yield from _inserted(node, "unused = sum(n * n for n in range(1000))")

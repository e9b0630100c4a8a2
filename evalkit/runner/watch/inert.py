"""Tells the statements that can neither affect a library's import, nor be affected by it."""

import ast
import builtins
from collections.abc import Iterable
from typing import TypeAlias

# A module's names → the dotted name of what was imported, or one of the following.
Names: TypeAlias = dict[str, str]
PLAIN = "<plain>"  # a value that is made of constants
OTHER = "<other>"  # it may be passed around, but not looked into

_READ_VARIABLES = {"os.getenv", "os.environ.get", "os.environ"}
_PURE_FUNCTIONS = {
    *(f"builtins.{name}" for name in ("bool", "dict", "float", "frozenset", "int", "list", "set", "str")),
    *("os.getenv", "os.environ.get", "os.path.abspath", "os.path.dirname", "os.path.join", "pathlib.Path"),
    *("dataclasses.field", "enum.auto", "logging.getLogger", "re.compile", "textwrap.dedent"),
    *("json.loads", "typing.TypeVar"),
}
_PURE_METHODS = {"format", "join", "lower", "read_text", "resolve", "rstrip", "split", "strip", "with_name"}
_DECORATORS = {
    *("builtins.classmethod", "builtins.property", "builtins.staticmethod", "dataclasses.dataclass"),
    *("contextlib.asynccontextmanager", "contextlib.contextmanager"),
    *("functools.cache", "functools.cached_property", "functools.lru_cache"),
}
_BASES = {"typing.NamedTuple", "typing.Protocol", "typing.TypedDict", "typing_extensions.TypedDict"}
_ENUMS = {"enum.Enum", "enum.IntEnum", "enum.StrEnum"}
_STEER_IMPORTS = {"__builtins__", "__getattr__", "__name__", "__package__", "__path__", "__spec__"}

_DISPLAYS = (ast.Dict, ast.List, ast.Tuple)
_OPERATIONS = (ast.Attribute, ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Subscript, ast.UnaryOp)
_OF_PLAIN_PARTS = (*_DISPLAYS, *_OPERATIONS, ast.FormattedValue, ast.JoinedStr, ast.Set, ast.Slice)
_IN_TYPES = (ast.Attribute, ast.BinOp, ast.Constant, ast.List, ast.Name, ast.Subscript, ast.Tuple)


class Scope:
    """The top level of a module or a class. `used` gathers what its statements take from libraries."""

    def __init__(self, names: Names, used: set[str]) -> None:
        self.names = names
        self.used = used

    @property
    def has_read_variables(self) -> bool:
        """Whether a statement so far has read the environment."""
        return not self.used.isdisjoint(_READ_VARIABLES)

    def admits(self, statement: ast.stmt) -> bool:
        """Say whether a statement is inert, and note the names that it sets."""
        match statement:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                return True
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                return self._assigns(name, value)
            case ast.AnnAssign(target=ast.Name(id=name), annotation=annotation, value=value):
                return _is_type(annotation) and (value is None or self._assigns(name, value))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._admits_function(statement) and self._sets(statement.name, OTHER)
            case ast.ClassDef():
                return self._admits_class(statement) and self._sets(statement.name, OTHER)
            case ast.If(test=test, orelse=[]):
                return self._is_never_true(test)
        return False

    def _assigns(self, name: str, value: ast.expr) -> bool:
        if self._is_plain(value):
            return self._sets(name, PLAIN)
        return self._only_refers(value) and self._sets(name, OTHER)

    def _sets(self, name: str, kind: str) -> bool:
        self.names[name] = kind
        return name not in _STEER_IMPORTS

    def _admits_function(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        arguments = function.args
        defaults = filter(None, (*arguments.defaults, *arguments.kw_defaults))
        types = [node.annotation for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)]
        return (
            all(map(self._is_known_decorator, function.decorator_list))
            and all(map(self._only_refers, defaults))
            and all(map(_is_type, filter(None, (*types, function.returns))))
        )

    def _admits_class(self, cls: ast.ClassDef) -> bool:
        has_methods = any(isinstance(statement, ast.FunctionDef) for statement in cls.body)
        known = _BASES if has_methods else _BASES | _ENUMS  # an enum calls its methods as it is made
        bases = [base for base in cls.bases if not self._origin(base).startswith("builtins.")]
        return (
            all(isinstance(keyword.value, ast.Constant) for keyword in cls.keywords)
            and all(self._is_one_of(known, base) for base in bases)
            and all(map(self._is_known_decorator, cls.decorator_list))
            and all(map(Scope(dict(self.names), self.used).admits, cls.body))
        )

    def _is_known_decorator(self, decorator: ast.expr) -> bool:
        if isinstance(decorator, ast.Call):
            return self._is_one_of(_DECORATORS, decorator.func) and self._has_plain_arguments(decorator)
        return self._is_one_of(_DECORATORS, decorator)

    def _is_never_true(self, test: ast.expr) -> bool:
        return self._origin(test) == "typing.TYPE_CHECKING" or ast.unparse(test) == "__name__ == '__main__'"

    def _only_refers(self, value: ast.expr) -> bool:
        """Say whether an expression only gathers objects, and looks into none but plain ones."""
        if isinstance(value, ast.List | ast.Tuple):
            return all(map(self._only_refers, value.elts))
        return isinstance(value, ast.Name) or self._is_plain(value)

    def _is_plain(self, value: ast.expr) -> bool:
        match value:
            case ast.Constant() | ast.Name(id="__file__" | "__name__"):
                return True
            case ast.Name():
                return self._origin(value) in (PLAIN, "builtins.dict", "builtins.list")
            case ast.Subscript(value=mapping, slice=key) if self._is_one_of(_READ_VARIABLES, mapping):
                return self._is_plain(key)
            case ast.Call(func=function):
                return self._is_pure(function) and self._has_plain_arguments(value)
        return isinstance(value, _OF_PLAIN_PARTS) and all(map(self._is_plain, _expressions_in(value)))

    def _is_pure(self, function: ast.expr) -> bool:
        match function:
            case ast.Attribute(value=owner, attr=method) if method in _PURE_METHODS and self._is_plain(owner):
                return True
        return self._is_one_of(_PURE_FUNCTIONS, function)

    def _has_plain_arguments(self, call: ast.Call) -> bool:
        return all(map(self._is_plain, (*call.args, *(keyword.value for keyword in call.keywords))))

    def _is_one_of(self, known: set[str], value: ast.expr) -> bool:
        origin = self._origin(value)
        if origin in known:
            self.used.add(origin)
        return origin in known

    def _origin(self, value: ast.expr) -> str:
        if isinstance(value, ast.Attribute):
            return f"{self._origin(value.value)}.{value.attr}"
        if not isinstance(value, ast.Name):
            return OTHER
        return self.names.get(value.id, f"builtins.{value.id}" if hasattr(builtins, value.id) else OTHER)


def _is_type(annotation: ast.expr) -> bool:
    return isinstance(annotation, _IN_TYPES) and all(map(_is_type, _expressions_in(annotation)))


def _expressions_in(value: ast.expr) -> Iterable[ast.expr]:
    return (node for node in ast.iter_child_nodes(value) if isinstance(node, ast.expr))

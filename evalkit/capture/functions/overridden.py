"""Finds the overrides that a recorded function may see, so that a variant gets no answer made without them.

An override counts unless it is known to be of no concern to the function.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from evalkit.capture import overrides
from evalkit.capture.functions.function_code import Code, code_of
from evalkit.capture.functions.project import CONNECTION_SETTING, Project
from evalkit.capture.functions.syntax import Dotted
from evalkit.capture.overrides import Override
from evalkit.model import Json, Suite

_DIGEST_LENGTH = 12


def overrides_seen(code: Code, project: Project, suite: Suite) -> Iterator[str]:
    """Yield the name of each override that a function's code may see, with a digest of its value."""
    for name, override in overrides.applied.items():
        if override.differs and _may_use(code, override, project):
            yield _spell(name, override.setting)
    for name, value in suite.overrides.items():
        if name.startswith("$") and _may_read(code, name[1:], project, suite):
            yield _spell(name, value)


def _spell(name: str, value: Json) -> str:
    return f"{name} {hashlib.sha256(ascii(value).encode()).hexdigest()[:_DIGEST_LENGTH]}"


def _may_use(code: Code, override: Override, project: Project) -> bool:
    if not project.has_module(override.owners[0].__name__):  # a library's code is not followed
        return True
    if CONNECTION_SETTING.fullmatch(str(override.key)):  # an argument with an address is not compared
        return True
    if len(override.owners) > 1 and override.key in code.used:  # it may get the object from a function
        return True
    return any(_leads_to(sys.modules.get(module), names, override) for module, names in code.followed)


def _leads_to(value: Any, names: Dotted, override: Override) -> bool:
    """Say whether these attributes of a value are the override, or an object that holds it."""
    for name in names:
        if value is override.owners[-1] and name == override.key:
            return True
        attributes = getattr(value, "__dict__", {})
        if name not in attributes or inspect.isroutine(attributes[name]):  # a method may read any attribute
            break
        value = attributes[name]
    return not isinstance(value, ModuleType) and any(value is owner for owner in override.owners)


def _may_read(code: Code, variable: str, project: Project, suite: Suite) -> bool:
    if _names(code, variable) or CONNECTION_SETTING.fullmatch(variable):
        return True
    whole_program = code_of(project, frozenset([(suite.target or "").replace(":", ".")]), frozenset())
    return not _names(whole_program, variable)  # then it is meant for a library


def _names(code: Code, variable: str) -> bool:
    """Say whether code names a variable, perhaps as a settings class does: `top_k` for APP_TOP_K."""
    words = variable.lower().split("_")
    endings = {"_".join(words[start:]) for start in range(len(words))}
    return variable in code.used or not endings.isdisjoint(code.used)

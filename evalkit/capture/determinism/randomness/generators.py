"""Puts each task's own sequence behind the functions of `random` and `numpy.random`."""

import sys
from collections.abc import Callable
from functools import update_wrapper
from random import Random
from types import FrameType, ModuleType
from typing import Any

from evalkit.capture.determinism.randomness import draws
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches

_NUMPY_SEED_LIMIT = 2**32
_NUMPY_ALIASES = {"seed": "seed", "ranf": "random_sample", "sample": "random_sample"}  # not bound methods
_STATE_GETTERS = ("getstate", "get_state")
_STATE_SETTERS = ("setstate", "set_state")
_SETTERS = ("seed", *_STATE_SETTERS)


class GlobalGenerator:
    """A module's global generator, and who may draw from it.

    Until the program seeds it, each task draws from a generator of its own instead. From then on they share
    it, as they would without evalkit. Client libraries and recorded functions never do.
    """

    def __init__(self, module: ModuleType, shared: Any, make: Callable[[int | None], Any]) -> None:
        self.module = module
        self.shared = shared
        self.is_seeded = False  # by the program
        self._make = make
        self._for_functions: Any = None
        self._handed_out: object = None  # the last state that the program got of a task's own generator
        self._get_state = getattr(shared, "getstate", None) or shared.get_state
        self._set_state = getattr(shared, "setstate", None) or shared.set_state
        self._state_after_import: object = None  # where the import seeded it

    def start(self) -> None:
        """Begin a run, from the program's own seed if its import set one, or else from the cassette's."""
        self.is_seeded = self._state_after_import is not None
        self._for_functions = None
        if self.is_seeded:
            self._set_state(self._state_after_import)
        else:  # for format 1, and for libraries that reach the generator without the module's functions
            seed = draws.current.program_seed
            self.shared.seed(seed if isinstance(self.shared, Random) else seed % _NUMPY_SEED_LIMIT)

    def remember_import(self) -> None:
        """Keep the state that the import has left, for every case to start from."""
        self._state_after_import = self._get_state() if self.is_seeded else None

    def patch(self, patches: Patches, aliases: dict[str, str]) -> None:
        """Replace the module's functions that are methods of the generator, and `aliases` of such."""
        for name, function in list(vars(self.module).items()):
            if name in aliases or getattr(function, "__self__", None) is self.shared:
                patches.replace(self.module, name, _Function(self, patches, name, aliases.get(name, name)))

    def call(self, method: str, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call a method of the generator that serves the code in this frame."""
        if inside_call.get():
            self._for_functions = self._for_functions or self._make(None)
            return getattr(self._for_functions, method)(*args, **kwargs)
        library = draws.library_of(caller)
        if library:
            return getattr(self._own(library), method)(*args, **kwargs)
        turns = draws.current.turns.get(self.module.__name__)
        if turns is None:
            return self._call_for_program(method, args, kwargs)
        with turns.take(lambda: self.is_seeded or method in _SETTERS):
            return self._call_for_program(method, args, kwargs)

    def _call_for_program(self, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if method in _SETTERS:
            value = next(iter((*args, *kwargs.values())), None)
            if method == "seed" and value is None:  # it asks for chance, which the task's sequence gives
                self.is_seeded = False
                return None
            self.is_seeded = method == "seed" or value is not self._handed_out
        if self.is_seeded:
            return getattr(self.shared, method)(*args, **kwargs)
        if method == "getrandbits" and args == (draws.ID_BITS,):  # a UUID that is made by hand
            return draws.current.new_id("bits", draws.PROGRAM)
        result = getattr(self._own(draws.PROGRAM), method)(*args, **kwargs)
        if method in _STATE_GETTERS:
            self._handed_out = result
        return result

    def _own(self, library: str) -> Any:
        return draws.current.sequence(self.module.__name__, library, self._make)


class _Function:
    """Replaces a function of the module. Like that, it does not become a method in a class."""

    def __init__(self, generator: GlobalGenerator, patches: Patches, name: str, method: str) -> None:
        self._original = getattr(generator.module, name)
        self._generator = generator
        self._patches = patches
        self._name = name
        self._method = method
        update_wrapper(self, self._original, updated=())
        self.__module__ = generator.module.__name__
        self.__self__ = generator.shared

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not self._patches.is_active:  # someone took it by name while it was in place
            return self._original(*args, **kwargs)
        return self._generator.call(self._method, sys._getframe(1), args, kwargs)

    def __reduce__(self) -> str:
        return self._name  # so that it is pickled and copied by name


def of_random(patches: Patches, module: Any) -> GlobalGenerator:
    """Return the global generator of `random`, patched unless the cassette is of format 1."""
    patches.require(module, "_inst")
    generator = GlobalGenerator(module, module._inst, Random)
    if not draws.current.is_format_1:
        generator.patch(patches, {})
    return generator


def of_numpy(patches: Patches, module: Any) -> GlobalGenerator:
    """Return the global generator of `numpy.random`, patched unless the cassette is of format 1."""

    def make(seed: int | None) -> Any:
        return module.RandomState(None if seed is None else seed % _NUMPY_SEED_LIMIT)

    patches.require(module.mtrand, "_rand")
    generator = GlobalGenerator(module, module.mtrand._rand, make)
    if not draws.current.is_format_1:
        generator.patch(patches, _NUMPY_ALIASES)
    return generator

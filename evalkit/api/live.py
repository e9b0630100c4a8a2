"""`--live`: lets some engines answer what the cassettes lack."""

import os
import re
from collections.abc import Sequence
from itertools import product

from evalkit.api.evaluation import Evaluation
from evalkit.cassette import store
from evalkit.cassette.calls import DNS_ENGINE
from evalkit.cassette.repeats import recordings_of
from evalkit.errors import EvalkitError
from evalkit.model import Execution, Suite
from evalkit.project.arguments import as_name_list


def with_live_engines(
    evaluations: Sequence[Evaluation], live: Sequence[str], execution: Execution
) -> list[Evaluation]:
    """Return the evaluations, each with those of the `live` engines that its suite has."""
    names = list(dict.fromkeys(as_name_list(live, "live")))
    if not names:
        return list(evaluations)
    if execution.scheduler is not None:
        raise EvalkitError(
            "--live needs this machine's keys, which a cluster never gets. Leave out --scheduler."
        )
    known: set[str] = set()
    changed = []
    for evaluation in evaluations:
        engines = _engines_of(evaluation.suite, names)
        known |= engines
        suite = evaluation.suite._replace(live_engines=tuple(name for name in names if name in engines))
        _refuse_silenced(suite)
        changed.append(evaluation._replace(suite=suite))
    for name in names:
        if name not in known:
            raise EvalkitError(
                f"--live: there is no engine {name!r}. "
                f"The engines are: {', '.join(sorted(known)) or 'none'}.\n"
                "To use one that no cassette has, name it under `engines` in the settings."
            )
    return changed


def _engines_of(suite: Suite, wanted: Sequence[str]) -> set[str]:
    """Return a suite's engines. Its cassettes are read only until the `wanted` ones are found."""
    if suite.outputs:
        return set()
    engines = set(suite.engines)
    for name, function in suite.functions.items():
        if not (function.engine_arg or function.cache):
            engines.add(function.engine or re.split("[.:]", name)[-1])
    for recording, case in product(recordings_of(suite), suite.cases):
        if engines.issuperset(wanted):
            break
        path = store.cassette_path(recording, case.id)
        if os.path.exists(path):
            engines.update(call.engine for call in store.load(path).every_call)
    return engines - {DNS_ENGINE}


def _refuse_silenced(suite: Suite) -> None:
    for name in suite.live_engines:
        engine = suite.engines.get(name)
        if engine and (engine.cache or engine.drop):
            setting = "cache" if engine.cache else "drop"
            raise EvalkitError(f"--live: the engine {name!r} has {setting} = true, so it is never called.")

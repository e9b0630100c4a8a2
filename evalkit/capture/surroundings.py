"""Joins what a case and its import learnt about the machine: its variables, folders and model caches."""

import os
from collections.abc import Collection

from evalkit.capture import tracers
from evalkit.capture.local_places import LocalPlaces
from evalkit.capture.session import Session
from evalkit.cassette.calls import Cassette
from evalkit.cassette.matching import endpoint_of
from evalkit.model import Finding


def for_any_machine(cassette: Cassette, case: Session, startup: Session) -> Cassette:
    """Return a live run's cassette with what other machines must know, and without what only this one has."""
    imported = _portable(cassette.startup or Cassette(), startup)
    addresses = {engine.base_url_env for engine in case.suite.engines.values()}
    variables_set = {*imported.variables_set, *addresses.intersection(os.environ)}
    variables_set = variables_set - tracers.SWITCHES | tracers.switches_on()
    imported = imported._replace(variables_set=tuple(sorted(filter(None, variables_set))))
    return _portable(cassette, case)._replace(startup=None if imported == Cassette() else imported)


def unset_variables(
    case: Session, startup: Session, withheld: Collection[str]
) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
    """Return the notes and the hints on the variables that a replay asked for in vain."""
    cassette = case.cassette
    if not cassette.had_live_run:
        return (), ()
    recorded = [cassette, startup.cassette]
    findings: dict[Finding, None] = {}
    hints: dict[str, None] = {}
    for log in (startup.variables, case.variables):
        findings |= dict.fromkeys(log.new_secrets(recorded, withheld))
        hints |= dict.fromkeys(log.hints(recorded))
    return tuple(findings), tuple(hints)


def _portable(cassette: Cassette, session: Session) -> Cassette:
    calls = []
    for call in cassette.calls:
        library = session.downloads.get(endpoint_of(call.engine, call.request), "")
        timing = call.timing._replace(start=None, after=0, before=0)  # a reused call's are of another run
        calls.append(call._replace(model_cache=library, timing=timing))
    cassette = session.variables.add_to(cassette._replace(calls=tuple(calls)))
    return LocalPlaces(session.suite, session.sandbox).to_stored(cassette)

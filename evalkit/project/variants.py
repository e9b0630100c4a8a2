"""Variants: a suite with some of the program's parameters set otherwise.

A variant is a suite of its own, named `SUITE@VARIANT`, so every operation takes it as it takes any other.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from evalkit.errors import EvalkitError
from evalkit.model import Json, Suite
from evalkit.project.validate import Keys, Problem
from evalkit.text import as_text, did_you_mean, short_repr

DEFAULT = "default"  # the suite as it is written

_VARIANT_NAME = r"[A-Za-z][A-Za-z0-9_.-]{0,59}(?<!\.)"  # a digit first would be taken for a repeat
_OVERRIDE_NAME = r"\$[^=\0]+|[^\W\d]\w*(\.[^.]+)+"


def derive(suite: Suite, variant: str, overrides: Mapping[str, Json] | None = None) -> Suite:
    """Return a variant of a suite. `overrides` takes the place of those that the settings give it."""
    if overrides is None:
        if variant == DEFAULT:
            return suite
        if variant not in suite.variants:
            raise _unknown_variant(variant, [suite])
        overrides = suite.variants[variant]
    variables = {name[1:]: as_text(value) for name, value in overrides.items() if name.startswith("$")}
    engines = dict(suite.engines)
    for name, engine in suite.engines.items():
        if engine.base_url_env in variables:  # or the default's answers would pass for the other server's
            engines[name] = engine._replace(url=variables[engine.base_url_env])
    return suite._replace(
        name=f"{suite.name}@{variant}",
        overrides=overrides,
        env={**suite.env, **variables},
        engines=engines,
        cassettes=suite.cassettes / f"@{variant}",
        default_cassettes=suite.cassettes,
        baseline=suite.baseline.with_stem(f"{suite.baseline.stem}@{variant}"),
        variants={},
    )


def with_all_variants(suites: Sequence[Suite]) -> list[Suite]:
    """Return each suite, followed by its variants."""
    return [derive(suite, variant) for suite in suites for variant in (DEFAULT, *suite.variants)]


def choose(declared: Mapping[str, Suite], names: Sequence[str], variants: Sequence[str]) -> list[str]:
    """Return the full names of these variants of the named suites, or of every suite that has them."""
    for name in names:
        suite_name, _, variant = name.partition("@")
        if suite_name not in declared:
            raise EvalkitError(f"there is no suite {suite_name!r}. {did_you_mean(suite_name, declared)}")
        if "@" in name and variants:
            raise EvalkitError(f"{name} names a variant already. Leave out --variant, or write {suite_name}.")
        if "@" in name and variant not in (DEFAULT, *declared[suite_name].variants):
            raise _unknown_variant(variant, [declared[suite_name]])
    chosen = list(names or declared)
    if variants:
        suites = [declared[name] for name in chosen]
        known = [f"{suite.name}@{each}" for suite in suites for each in (DEFAULT, *suite.variants)]
        chosen = [f"{suite.name}@{variant}" for suite in suites for variant in variants]
        for variant in variants:
            lacking = [suite for suite in suites if f"{suite.name}@{variant}" not in known]
            if len(lacking) == len(suites) or (names and lacking):
                raise _unknown_variant(variant, lacking)
        chosen = [name for name in chosen if name in known]
    return list(dict.fromkeys(name.removesuffix(f"@{DEFAULT}") for name in chosen))


def problems(suite: Suite, keys: Keys) -> Iterator[Problem]:
    """Yield the mistakes in a suite's `variants`. `keys` lead to the suite's table."""
    taken = {DEFAULT}
    for variant, overrides in suite.variants.items():
        place = (*keys, "variants", variant)
        if suite.outputs:
            yield place, "a variant needs a target or a command: with `outputs`, no code runs. Remove it."
        if not re.fullmatch(_VARIANT_NAME, variant):
            advice = "Start with a letter, and use up to 60 letters, digits, - and _."
            yield place, f"{short_repr(variant)} cannot name a variant's folder. {advice}"
        if variant.lower() in taken:
            yield place, f"the name {variant.lower()!r} is taken. Give the variant another."
        taken.add(variant.lower())
        if not overrides:
            yield place, f'the variant {variant!r} overrides nothing. Add a line such as "$TOP_K" = "5".'
        for name, value in overrides.items():
            problem = override_problem(name, value, suite)
            if problem:
                yield (*place, name), problem


def override_problem(name: str, value: Json, suite: Suite) -> str | None:
    """Return why a suite cannot have this override, as far as the settings tell."""
    if not re.fullmatch(_OVERRIDE_NAME, name):
        return (
            f'{short_repr(name)} cannot be overridden. Write a variable as "$TOP_K" and an attribute as'
            ' "myapp.llm.MODEL", with the quotes.'
        )
    if not name.startswith("$"):
        return f'a command has no attribute {name}. Override a "$VARIABLE".' if suite.command else None
    if isinstance(value, list | dict):
        return f"the variable {name} must be text or a number"
    if name[1:] in suite.state_env:
        return f"{name} is in `state_env`, so it names a fresh folder for each case. Remove one of the two."
    return None


def _unknown_variant(variant: str, suites: Sequence[Suite]) -> EvalkitError:
    known = dict.fromkeys(each for suite in suites for each in (DEFAULT, *suite.variants))
    subject = f"suite {suites[0].name} has no" if len(suites) == 1 else "no suite has a"
    return EvalkitError(f"{subject} variant {variant!r}. {did_you_mean(variant, known)}")

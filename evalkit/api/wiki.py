"""Grades a wikieval project's goldens."""

from evalkit.api.accept import store
from evalkit.api.evaluation import assess, evaluate
from evalkit.compare import baseline as baselines
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Comparison, Report, Run
from evalkit.project.wikieval import Place, load_suite
from evalkit.text import shell_word


def wiki(
    outputs: Place = None,
    *,
    check: bool = False,
    write_baseline: bool = False,
    evals_dir: Place = None,
    baseline: Place = None,
    config: Place = None,
    root: Place = None,
) -> Report:
    """With `check`, `report.ok` is the gate's answer, and a run that fails it writes no baseline."""
    suite = load_suite(root, outputs=outputs, evals_dir=evals_dir, baseline=baseline, config=config)
    given = {"outputs": outputs, "evals-dir": evals_dir, "baseline": baseline, "config": config}
    flags = tuple(f"--{name} {shell_word(str(place))}" for name, place in given.items() if place)
    suite = suite._replace(wiki_flags=flags)
    before = baselines.load(suite) if check else None
    if check and before is None and not write_baseline:
        raise EvalkitError(
            f"{display_path(suite.baseline)}: there is no baseline yet.\nRun the same command with --write-baseline"
        )
    if not (suite.cases or before):
        raise EvalkitError(
            f"{display_path(suite.goldens)}: it has no golden. "
            "A golden is a Markdown page with `input`, `expected` or `asserts` in its frontmatter."
        )
    if suite.outputs:
        report = evaluate([(suite, suite.cases)], baselines={suite.name: before})
    else:
        runs = (Run(case.id, has_output=False) for case in suite.cases)
        report = Report((assess(suite, suite.cases, runs, before),))
    if write_baseline and (report.ok or not check):
        store(report, dialect="wikieval")
    return report


def self_test(*, evals_dir: Place = None, config: Place = None, root: Place = None) -> Report:
    """Grades each golden's `expected` by its own asserts. `report.ok` is whether they all hold."""
    suite = load_suite(root, evals_dir=evals_dir, config=config)
    cases = [case for case in suite.cases if case.asserts and case.expected is not None]
    if not cases:
        raise EvalkitError(
            f"{display_path(suite.goldens)}: no golden has both `expected` and `asserts` to test"
        )
    part = assess(suite, cases, (Run(case.id, case.expected) for case in cases), None)
    judged = tuple(map(_self_tested, part.cases))
    warnings = tuple(
        f"{case.id} was not tested: it has no `expected`"
        for case in suite.cases
        if case.asserts and case.expected is None
    )
    return Report((part._replace(suite=suite._replace(wiki_flags=()), cases=judged, warnings=warnings),))


def _self_tested(tested: Comparison) -> Comparison:
    """The asserts got `expected` as it is written. Reports get it without its secrets."""
    assert tested.case and tested.run and tested.result
    run = tested.run._replace(output=tested.case.expected)
    result = tested.result._replace(output=tested.case.expected)
    return tested._replace(failed=tested.status != "pass", run=run, result=result)

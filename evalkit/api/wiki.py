"""`wiki`: grade a wikieval project's goldens."""

from evalkit.api.accept import save_results
from evalkit.api.evaluation import Evaluation, evaluate
from evalkit.compare.baseline import load as load_baseline
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Case, Comparison, Report, Run
from evalkit.project.assert_names import MODEL_OPERATORS, operator_of
from evalkit.project.wikieval import OptionalPath, load_suite
from evalkit.text import shell_word


def wiki(
    outputs: OptionalPath = None,
    *,
    check: bool = False,
    write_baseline: bool = False,
    evals_dir: OptionalPath = None,
    baseline: OptionalPath = None,
    config: OptionalPath = None,
    root: OptionalPath = None,
) -> Report:
    """Grade the goldens against the file `outputs`, and return the report.

    With `check`, `report.ok` is the gate's answer, and a run that fails it writes no baseline.
    """
    suite = load_suite(root, outputs=outputs, evals_dir=evals_dir, baseline=baseline, config=config)
    paths = {"--outputs": outputs, "--evals-dir": evals_dir, "--baseline": baseline, "--config": config}
    flags = tuple(f"{flag} {shell_word(str(path))}" for flag, path in paths.items() if path)
    suite = suite._replace(wiki_flags=flags)

    entries = None
    if check:
        entries = load_baseline(suite)
        if entries is None and not write_baseline:
            raise EvalkitError(
                f"{display_path(suite.baseline)}: there is no baseline yet.\n"
                "Run the same command with --write-baseline"
            )
    if not suite.cases and not entries:
        raise EvalkitError(
            f"{display_path(suite.goldens)}: this folder has no golden. "
            "A golden is a Markdown page with `input`, `expected` or `asserts` in its frontmatter."
        )

    evaluation = Evaluation(suite, suite.cases, entries)
    if suite.outputs:
        report = evaluate([evaluation])
    else:
        runs = [Run(case.id, has_output=False) for case in suite.cases]
        report = Report((evaluation.assess(runs),))
    failed_gate = check and not report.ok
    if write_baseline and not failed_gate:
        save_results(report, dialect="wikieval")
    return report


def self_test(
    *, evals_dir: OptionalPath = None, config: OptionalPath = None, root: OptionalPath = None
) -> Report:
    """Grade each golden's `expected` by its own asserts. `report.ok` says whether they all pass."""
    suite = load_suite(root, evals_dir=evals_dir, config=config)
    suite = suite._replace(cases=tuple(map(_without_model_asserts, suite.cases)))
    cases = []
    warnings = []
    for case in suite.cases:
        if not case.asserts:
            continue
        if case.expected is None:
            warnings.append(f"{case.id} was not tested: it has no `expected`")
        else:
            cases.append(case)
    if not cases:
        raise EvalkitError(
            f"{display_path(suite.goldens)}: no golden has both `expected` and `asserts` to test"
        )
    runs = [Run(case.id, case.expected) for case in cases]
    suite_report = Evaluation(suite, cases).assess(runs)
    suite_report = suite_report._replace(
        suite=suite._replace(wiki_flags=()),
        cases=tuple(map(_as_self_test, suite_report.cases)),
        warnings=tuple(warnings),
    )
    return Report((suite_report,))


def _without_model_asserts(case: Case) -> Case:
    """Return the case with only the asserts that need no model, since none has scored `expected`."""
    asserts = tuple(text for text in case.asserts if operator_of(text) not in MODEL_OPERATORS)
    return case._replace(asserts=asserts)


def _as_self_test(comparison: Comparison) -> Comparison:
    """Return the comparison as failed unless it passed, and with its output redacted.

    The asserts got `expected` as it is written. Reports get it without its secrets.
    """
    assert comparison.case and comparison.run and comparison.result
    redacted = comparison.case.expected
    return comparison._replace(
        failed=comparison.status != "pass",
        run=comparison.run._replace(output=redacted),
        result=comparison.result._replace(output=redacted),
    )

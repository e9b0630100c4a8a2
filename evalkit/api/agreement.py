"""`judge --agreement`: how well the judge agrees with the user's own labels."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.api.runs import run_cases
from evalkit.cassette.repeats import recordings_of
from evalkit.cassette.secrets.outputs import masked_outputs
from evalkit.errors import EvalkitError
from evalkit.files import display_path, error_at
from evalkit.grade.cascade.agreement import Agreement, AgreementStudy
from evalkit.model import Execution, Suite
from evalkit.project.formats.human_labels import Label, read_labels
from evalkit.text import did_you_mean, short_repr


def judge_agreement(
    labels: Path | str,
    suites: Sequence[str] = (),
    *,
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> list[Agreement]:
    """Compare the judge with a file of the user's own passes and fails. Return each suite's figures.

    The scores that are not stored yet are made and stored. A case that gets none is in `judged.errors`.
    """
    return agreement_of_suites(Path(labels), project.load(root, suites, variants), execution)


def agreement_of_suites(path: Path, suites: Sequence[Suite], execution: Execution) -> list[Agreement]:
    """Do what `judge_agreement` does, for suites that are loaded."""
    labels_of = _by_suite(read_labels(path), suites, path)
    studies = [
        AgreementStudy(suite, _without_secrets(labels_of[suite.name], suite), path)
        for suite in suites
        if suite.name in labels_of
    ]
    if not any(study.cases for study in studies):
        raise EvalkitError(
            f"{display_path(path)}: the judge decides none of the labelled cases. "
            "Label some that have a `rubric`, or the assert `judge:` or `grounded`."
        )
    # Every replay comes first: it forks, which is unsafe once a model has started its threads.
    for study in studies:
        if not study.cases:
            continue
        if not study.settings.judge.enabled:
            raise EvalkitError(
                f"suite {study.suite.name}: the judge is off. Set judge.model, and set judge.enabled to true."
            )
        first = recordings_of(study.suite)[0]  # a label is for one output
        study.add_runs(run_cases(first, study.cases, execution))
    return [study.measure(execution.progress) for study in studies]


def _by_suite(labels: Sequence[Label], suites: Sequence[Suite], path: Path) -> dict[str, list[Label]]:
    ids_of = {suite.name: {case.id for case in suite.cases} for suite in suites}
    labels_of: dict[str, list[Label]] = {}
    for label in labels:
        if label.suite and label.suite not in ids_of:
            problem = (
                f"{short_repr(label.suite)} is not among the suites. {did_you_mean(label.suite, ids_of)}"
            )
            raise error_at(path, label.line, problem.strip())
        chosen = [label.suite] if label.suite else list(ids_of)
        names = [name for name in chosen if label.case in ids_of[name]]
        if not names:
            advice = did_you_mean(label.case, sorted(set().union(*(ids_of[name] for name in chosen))))
            raise error_at(path, label.line, f"there is no case {short_repr(label.case)}. {advice}".strip())
        if len(names) > 1:
            problem = f"{' and '.join(names)} have a case {short_repr(label.case)}. Add a column `suite`."
            raise error_at(path, label.line, problem)
        labels_of.setdefault(names[0], []).append(label)
    return labels_of


def _without_secrets(labels: Sequence[Label], suite: Suite) -> list[Label]:
    outputs = masked_outputs(suite, [label.output for label in labels])
    return [label._replace(output=output) for label, output in zip(labels, outputs, strict=True)]

"""`export`: write cassettes for vcrpy, and results and labels for TREC's tools."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import files, project
from evalkit.api.evaluation import Evaluation, evaluate
from evalkit.cassette import store
from evalkit.cassette.repeats import by_recording, recording_folder, recordings_of
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import ranked_list
from evalkit.interop import trec as trec_format
from evalkit.model import Case, Comparison, Execution, Suite
from evalkit.project.protected_files import require_replaceable
from evalkit.report.label_notes import model_labels_note


class Exported(NamedTuple):
    """One file that `export` wrote."""

    path: Path
    text: str
    notes: tuple[str, ...] = ()


def export(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    vcrpy: Path | str | None = None,
    trec: Path | str | None = None,
    qrels: Path | str | None = None,
    force: bool = False,
) -> list[Exported]:
    """Write cassettes under the folder `vcrpy`, replayed rankings to `trec`, and labels to `qrels`.

    Nothing is written unless all of it can be. Without `force`, the only file that is replaced by different
    text is a TREC run that evalkit wrote.
    """
    if not (vcrpy or trec or qrels):
        raise EvalkitError("say what to export: --vcrpy FOLDER, --trec FILE or --qrels FILE")
    selected = project.select(project.load(root, suites, variants), cases, tags=tags)
    exported = []
    if vcrpy:
        for suite, chosen in by_recording(selected):
            exported += _vcrpy_cassettes(suite, chosen, Path(vcrpy).absolute())
        if not exported:
            raise EvalkitError("there is no cassette to export")

    suite, chosen = selected[0]
    if (trec or qrels) and len(selected) > 1:
        raise EvalkitError(f"a TREC file is for one suite. Name it, as in: evalkit export {suite.name}")
    if qrels:
        exported.append(Exported(Path(qrels).absolute(), _qrels_text(suite, chosen), _qrels_notes(chosen)))
    if trec:
        first = recordings_of(suite)[0]  # a run has one ranking for each query
        exported.append(Exported(Path(trec).absolute(), _trec_run_text(first, chosen, execution)))
    if trec and qrels and Path(trec).resolve() == Path(qrels).resolve():
        raise EvalkitError("--trec and --qrels name the same file. They need a file each.")

    selected_suites = [suite for suite, _ in selected]
    for file in exported:
        require_replaceable(file.path, selected_suites)
        _refuse_overwrite(file, force)
    for file in exported:
        files.write_output(file.path, file.text)
    return exported


def _vcrpy_cassettes(suite: Suite, cases: Sequence[Case], folder: Path) -> list[Exported]:
    from evalkit.interop.vcrpy_export import dump

    if suite.outputs:  # such a suite has no cassettes
        return []
    exported = []
    for case in cases:
        path = store.cassette_path(suite, case.id)
        if not path.exists():
            raise EvalkitError(
                f"{files.display_path(path)}: no such cassette.\nRun: evalkit record {suite.name}"
            )
        text, notes = dump(store.load(path))
        exported.append(
            Exported(recording_folder(folder / suite.name, suite.recording) / path.name, text, tuple(notes))
        )
    return exported


def _qrels_text(suite: Suite, cases: Sequence[Case]) -> str:
    text = trec_format.format_qrels(suite, cases)
    if not text:
        raise EvalkitError(f"suite {suite.name}: no case has labels. Give them `relevant`, or set `qrels`.")
    return text


def _qrels_notes(cases: Sequence[Case]) -> tuple[str, ...]:
    notes = [model_labels_note(cases)]
    if any(grade % 1 for case in cases for grade in (case.relevant or {}).values()):
        notes.append("Some grades are fractions, which trec_eval and ir-measures do not read as such.")
    return tuple(filter(None, notes))


def _trec_run_text(suite: Suite, cases: Sequence[Case], execution: Execution) -> str:
    """Replay the cases, and return their rankings as a TREC run."""
    outputs = []
    for comparison in evaluate([Evaluation(suite, cases)], execution).cases:
        _require_output(comparison)
        if comparison.case:
            outputs.append((comparison.case, comparison.output))
    if all(ranked_list(output, suite) is None for _, output in outputs):
        raise EvalkitError(f"suite {suite.name}: no output has a ranked list. Name it with `results`.")
    return trec_format.format_run(suite, outputs)


def _require_output(comparison: Comparison) -> None:
    """Raise for a case without a usable output. A scorer would take its query for one that found nothing."""
    if comparison.is_unusable:
        problem = f"its verdict is {comparison.verdict}"
    elif not (comparison.result and comparison.result.has_output):
        problem = "it has no output"
    else:
        return
    raise EvalkitError(
        f"suite {comparison.suite}: the case {comparison.id!r} has no ranking to export, since {problem}.\n"
        f"Run: evalkit replay {comparison.suite}"
    )


def _refuse_overwrite(file: Exported, force: bool) -> None:
    """Raise if writing the file would destroy text that is not ours."""
    if not file.path.is_file():
        return
    old_text = file.path.read_bytes().decode("utf-8", "replace")
    is_unchanged = old_text.replace("\r\n", "\n") == file.text
    if not (force or is_unchanged or trec_format.is_evalkit_run(old_text)):
        raise EvalkitError(f"{files.display_path(file.path)} exists, and differs. Replace it with --force.")

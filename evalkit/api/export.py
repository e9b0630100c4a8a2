"""Writes cassettes for vcrpy, and results and labels for TREC's tools."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import files, project
from evalkit.api.evaluation import Selection, evaluate
from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.grade.ranking import ranked_list
from evalkit.interop import trec as trec_format
from evalkit.model import Case, Execution, Suite
from evalkit.project.protected_files import require_replaceable


class Exported(NamedTuple):
    path: Path
    text: str
    notes: tuple[str, ...] = ()


def export(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
    vcrpy: Path | str | None = None,
    trec: Path | str | None = None,
    qrels: Path | str | None = None,
    force: bool = False,
) -> list[Exported]:
    """Writes cassettes under the folder `vcrpy`, replayed rankings to `trec`, and labels to `qrels`.

    Nothing is written unless all of it can be. Only an earlier run is replaced without `force`.
    """
    if not (vcrpy or trec or qrels):
        raise EvalkitError("say what to export: --vcrpy FOLDER, --trec FILE or --qrels FILE")
    selected = project.select(project.load(root, suites), cases)
    exported = _cassettes(selected, Path(vcrpy).absolute()) if vcrpy else []
    if (trec or qrels) and len(selected) > 1:
        raise EvalkitError(
            f"a TREC file is for one suite. Name it, as in: evalkit export {selected[0][0].name}"
        )
    if qrels:
        exported.append(Exported(Path(qrels).absolute(), _labels(*selected[0])))
    if trec:
        exported.append(Exported(Path(trec).absolute(), _run(*selected[0], execution)))
    if trec and qrels and Path(trec).resolve() == Path(qrels).resolve():
        raise EvalkitError("--trec and --qrels need a file each")
    for each in exported:
        require_replaceable(each.path, [suite for suite, _ in selected])
        _require_free(each, force)
    for each in exported:
        if each.path.exists() and not each.path.is_file():  # /dev/stdout or a pipe cannot be replaced
            each.path.write_text(each.text, encoding="utf-8")
        else:
            files.write_text(each.path.resolve(), each.text)
    return exported


def _cassettes(selected: Selection, folder: Path) -> list[Exported]:
    from evalkit.interop.vcrpy_export import dump

    exported = []
    for suite, cases in selected:
        for case in () if suite.outputs else cases:
            if not (path := store.cassette_path(suite, case.id)).exists():
                raise EvalkitError(
                    f"{files.display_path(path)}: no such cassette.\nRun: evalkit record {suite.name}"
                )
            text, notes = dump(store.load(path))
            exported.append(Exported(folder / suite.name / path.name, text, tuple(notes)))
    if not exported:
        raise EvalkitError("there is no cassette to export")
    return exported


def _labels(suite: Suite, cases: Sequence[Case]) -> str:
    if not (text := trec_format.qrels(suite, cases)):
        raise EvalkitError(f"suite {suite.name}: no case has labels. Give them `relevant`, or set `qrels`.")
    return text


def _run(suite: Suite, cases: tuple[Case, ...], execution: Execution) -> str:
    results = evaluate([(suite, cases)], baselines={}, execution=execution).cases
    for each in results:  # a scorer would take a query that is left out for one that found nothing
        if each.verdict in ("error", "stale") or not (each.result and each.result.has_output):
            raise EvalkitError(
                f"suite {suite.name}: the case {each.id!r} has no ranking to export, since it is"
                f" {each.verdict if each.verdict in ('error', 'stale') else 'without output'}.\n"
                f"Run: evalkit replay {suite.name}"
            )
    if all(ranked_list(each.output, suite) is None for each in results):
        raise EvalkitError(f"suite {suite.name}: no output has a ranked list. Name it with `results`.")
    return trec_format.run(suite, [(each.case, each.output) for each in results if each.case])


def _require_free(exported: Exported, force: bool) -> None:
    if not exported.path.is_file():
        return
    old, path = exported.path.read_bytes().decode("utf-8", "replace"), files.display_path(exported.path)
    if not (force or old.replace("\r\n", "\n") == exported.text or trec_format.is_ours(old)):
        raise EvalkitError(f"{path} exists, and differs. Replace it with --force.")

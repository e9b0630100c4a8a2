"""`check --shard` and `merge`: split the gate into shards, and join them again."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import Path
from typing import TypeAlias

from evalkit.api.evaluation import Evaluation, load_evaluations, require_decided, runnable
from evalkit.compare.verdicts import GATES_ON_MEANS
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Case, Execution, Gate, Report, Run, Suite, SuiteReport
from evalkit.project.arguments import as_name_list
from evalkit.project.protected_files import require_replaceable
from evalkit.remote import shards
from evalkit.remote.shards import Shard, ShardResult, shard_of
from evalkit.text import shell_word

_ShardCases: TypeAlias = list[tuple[Suite, Sequence[Case]]]  # every suite, with its cases in one shard

_MAX_SHARDS_LISTED = 20


def check_shard(
    suites: Sequence[str],
    cases: Sequence[str],
    *,
    tags: Sequence[str],
    root: Path | str | None,
    execution: Execution,
    gate: Gate | None,
    shard: str | None,
    shard_file: Path | str | None,
) -> Report:
    """Run the gate on one shard's cases, and save their runs to `shard_file` if it is given.

    All shards pass exactly when the whole run would, except that no shard gates a suite's mean.
    """
    if shard is None:
        raise EvalkitError("--shard-file needs --shard I/N")
    suites = as_name_list(suites, "suites")
    cases = as_name_list(cases, "cases")
    tags = as_name_list(tags, "tags")
    this_shard = Shard.parse(shard)
    path = None
    if shard_file is not None:
        path = Path(shard_file).resolve()
        _remove_old_shard_file(path)
    evaluations = load_evaluations(suites, cases, root, tags=tags, gate=gate)
    evaluations = runnable(evaluations, require_baseline=True)
    own_cases = _split(evaluations, this_shard.total)[this_shard]
    if path is None:
        _refuse_mean_gate(evaluations)
        return _replay_shard(evaluations, own_cases, this_shard, execution)

    basis = shards.shared_digests([evaluation.suite for evaluation in evaluations])
    basis["cassettes"] = shards.cassettes_digest(own_cases)
    execution = execution._replace(keeps_excerpts=True)  # since `merge` may be asked for the HTML report
    report = _replay_shard(evaluations, own_cases, this_shard, execution)
    result = ShardResult(
        shard=this_shard,
        suites=list(dict.fromkeys(suites)),
        cases=sorted(set(cases)),
        tags=sorted(set(tags)),
        gate=gate,
        basis=basis,
        runs=_runs_by_suite(report),
    )
    shards.write(path, result)
    return report


def merge(files: Sequence[Path | str], *, root: Path | str | None = None) -> Report:
    """Return the report that `check` would have made, from all the shard files of one run.

    It runs no case. A folder means the `*.json` files anywhere in it.
    """
    if isinstance(files, str | Path):
        files = [files]
    results = _read_shards(_shard_paths(files))
    first = next(iter(results.values()))
    evaluations = load_evaluations(first.suites, first.cases, root, tags=first.tags, gate=first.gate)
    evaluations = runnable(evaluations, require_baseline=True)

    cases_by_shard = _split(evaluations, first.shard.total)
    common_basis = shards.shared_digests([evaluation.suite for evaluation in evaluations])
    for path, result in results.items():
        cassettes = shards.cassettes_digest(cases_by_shard[result.shard])
        _require_same_basis(path, result, {**common_basis, "cassettes": cassettes})

    reports = []
    for evaluation in evaluations:
        runs: list[Run] = []
        for result in results.values():
            runs.extend(result.runs[evaluation.suite.name])
        reports.append(evaluation.assess(runs))
    return require_decided(Report(tuple(reports)))


def _remove_old_shard_file(path: Path) -> None:
    """Remove an earlier run's file, which would be merged by mistake if this shard broke off."""
    require_replaceable(path)
    if not path.exists():
        return
    if not (path.is_file() and shards.is_replaceable(path)):
        raise EvalkitError(f"{display_path(path)}: it exists, and is not a shard file. Name another file.")
    path.unlink()


def _refuse_mean_gate(evaluations: Sequence[Evaluation]) -> None:
    for evaluation in evaluations:
        gate = evaluation.gate or evaluation.suite.gate
        if gate in GATES_ON_MEANS:
            raise EvalkitError(
                f"suite {evaluation.suite.name}: no shard can tell whether the mean fell.\n"
                "Give each shard a --shard-file, and run `evalkit merge` on them."
            )


def _split(evaluations: Sequence[Evaluation], total: int) -> dict[Shard, _ShardCases]:
    """Return the cases of each of `total` shards."""
    every_shard = _all_shards(total)
    split: dict[Shard, _ShardCases] = defaultdict(list)
    for evaluation in evaluations:
        cases_by_shard: dict[Shard, list[Case]] = defaultdict(list)
        for case in evaluation.cases:
            cases_by_shard[shard_of(evaluation.suite, case.id, total)].append(case)
        for shard in every_shard:
            split[shard].append((evaluation.suite, cases_by_shard[shard]))
    return split


def _all_shards(total: int) -> list[Shard]:
    return [Shard(number, total) for number in range(1, total + 1)]


def _replay_shard(
    evaluations: Sequence[Evaluation], own_cases: _ShardCases, shard: Shard, execution: Execution
) -> Report:
    reports = []
    for evaluation, (suite, cases) in zip(evaluations, own_cases, strict=True):
        # A missing case fails only the shard that would have run it.
        present_ids = {case.id for case in suite.cases}
        entries = {}
        for case_id, entry in (evaluation.baseline or {}).items():
            if case_id in present_ids or shard_of(suite, case_id, shard.total) == shard:
                entries[case_id] = entry
        suite_report = evaluation._replace(cases=cases, baseline=entries).replay(execution)
        reports.append(_without_mean_gate(suite_report))
    return Report(tuple(reports), str(shard))


def _without_mean_gate(suite_report: SuiteReport) -> SuiteReport:
    remarks = suite_report.remarks
    if suite_report.gate in GATES_ON_MEANS:
        remarks = (*remarks, "Only `evalkit merge` gates the mean.")
    return suite_report._replace(failures=(), is_undecidable=False, smallest_falls={}, remarks=remarks)


def _runs_by_suite(report: Report) -> dict[str, list[Run]]:
    runs = {}
    for suite_report in report.suites:
        runs[suite_report.suite.name] = [run for case in suite_report.cases for run in case.runs]
    return runs


def _shard_paths(files: Sequence[Path | str]) -> list[Path]:
    paths = []
    for name in files:
        path = Path(name).absolute()
        if path.is_dir():
            paths += sorted(path.rglob("*.json"))
        else:
            paths.append(path)
    if not paths:
        raise EvalkitError(
            "there is no shard file to merge. Run: evalkit check --shard I/N --shard-file PATH"
        )
    return paths


def _read_shards(paths: Sequence[Path]) -> dict[Path, ShardResult]:
    """Read the files, and raise unless they hold each shard of one run exactly once."""
    first_path = paths[0]
    results: dict[Path, ShardResult] = {}
    path_of: dict[Shard, Path] = {}
    for path in paths:
        result = shards.read(path)
        results[path] = result
        first_command = _command_of(results[first_path])
        command = _command_of(result)
        if command != first_command:
            raise EvalkitError(
                f"{display_path(first_path)} and {display_path(path)} are not of one run: "
                f"`{first_command}` and `{command}`.\n"
                "Give every shard the same N, suites, cases, tags and gate."
            )
        if result.shard in path_of:
            raise EvalkitError(
                f"shard {result.shard} is there twice: "
                f"{display_path(path_of[result.shard])} and {display_path(path)}"
            )
        path_of[result.shard] = path
    _require_every_shard(path_of.keys(), results[first_path].shard.total)
    return results


def _require_every_shard(present: Container[Shard], total: int) -> None:
    absent = [str(shard) for shard in _all_shards(total) if shard not in present]
    if not absent:
        return
    listed = ", ".join(absent[:_MAX_SHARDS_LISTED])
    ending = ", …" if len(absent) > _MAX_SHARDS_LISTED else "."
    raise EvalkitError(
        f"missing: shard {listed}{ending} The gate needs every one.\n"
        "See why its job wrote no file, and run it again."
    )


def _require_same_basis(path: Path, result: ShardResult, basis: dict[str, str]) -> None:
    """Raise if a shard ran on other code, settings or files than this checkout has."""
    for subject, digest in basis.items():
        if result.basis.get(subject) != digest:
            raise EvalkitError(
                f"{display_path(path)}: shard {result.shard} and this checkout differ in their {subject}.\n"
                "Run every shard and the merge on the same commit, with the same evalkit."
            )


def _command_of(result: ShardResult) -> str:
    """Return the command that made a shard, without the shard's own number."""
    words = ["check", *result.suites]
    for case_id in result.cases:
        words.append(f"--case {shell_word(case_id)}")
    for tag in result.tags:
        words.append(f"--tag {shell_word(tag)}")
    if result.gate:
        words.append(f"--gate {result.gate}")
    words.append(f"--shard I/{result.shard.total}")
    return " ".join(words)

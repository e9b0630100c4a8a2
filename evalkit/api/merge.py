"""Splits the gate into shards, and joins them again."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from evalkit.api.evaluation import Selection, assess, choose, replayed, runnable
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Case, Execution, Gate, Report
from evalkit.project.arguments import as_name_list
from evalkit.project.protected_files import require_replaceable
from evalkit.remote import shards
from evalkit.remote.shards import Shard, ShardResult, shard_of
from evalkit.text import shell_word


def check_shard(
    suites: Sequence[str],
    cases: Sequence[str],
    root: Path | str | None,
    execution: Execution,
    gate: Gate | None,
    which: str | None,
    file: Path | str | None,
) -> Report:
    """The gate for one shard's cases. All shards pass just where the whole would, but for a suite's mean."""
    if which is None:
        raise EvalkitError("--shard-file needs --shard I/N")
    suites, cases = as_name_list(suites, "suites"), as_name_list(cases, "cases")
    shard, path = Shard.parse(which), None if file is None else _cleared(Path(file).resolve())
    selected, baselines = choose(suites, cases, root)
    selected = runnable(selected, baselines, cases, gate, require_baseline=True)
    for suite, _ in selected:
        if (gate or suite.gate) == "mean" and not path:
            raise EvalkitError(
                f"suite {suite.name}: no shard can tell whether the mean fell.\n"
                "Give each shard a --shard-file, and run `evalkit merge` on them."
            )
    own, basis = _split(selected, shard.total)[shard], {}
    if path:
        basis = shards.common_basis([suite for suite, _ in selected])
        basis["cassettes"] = shards.cassettes_digest(own)
    reports = []
    for suite, chosen in own:
        present = {case.id for case in suite.cases}
        before = {  # a missing case fails the shard that would have run it
            name: entry
            for name, entry in (baselines[suite.name] or {}).items()
            if name in present or shard_of(suite, name, shard.total) == shard
        }
        part = replayed(suite, chosen, before, cases, gate, execution)
        left = ("Only `evalkit merge` gates the mean.",) if part.gate == "mean" else ()
        reports.append(part._replace(failures=(), remarks=(*part.remarks, *left)))
    if path:
        runs = {part.suite.name: [case.run for case in part.cases if case.run] for part in reports}
        shards.write(
            path, ShardResult(shard, list(dict.fromkeys(suites)), sorted(set(cases)), gate, basis, runs)
        )
    return Report(tuple(reports), str(shard))


def merge(files: Sequence[Path | str], *, root: Path | str | None = None) -> Report:
    """The report that `check` would have made, from all the shard files of one run. It runs no case.

    A folder stands for the `*.json` files anywhere in it.
    """
    if isinstance(files, str | Path):
        files = [files]
    parts = _read_all(files)
    first = next(iter(parts.values()))
    selected, baselines = choose(first.suites, first.cases, root)
    selected = runnable(selected, baselines, first.cases, first.gate, require_baseline=True)
    split, common = _split(selected, first.shard.total), shards.common_basis([suite for suite, _ in selected])
    for path, part in parts.items():
        for what, here in {**common, "cassettes": shards.cassettes_digest(split[part.shard])}.items():
            if part.basis.get(what) != here:
                raise EvalkitError(
                    f"{display_path(path)}: shard {part.shard} and this checkout differ in their {what}.\n"
                    "Run every shard and the merge on the same commit, with the same evalkit."
                )
    reports = []
    for suite, cases in selected:
        runs = (run for part in parts.values() for run in part.runs[suite.name])
        reports.append(assess(suite, cases, runs, baselines[suite.name], only=first.cases, gate=first.gate))
    return Report(tuple(reports))


def _cleared(path: Path) -> Path:
    """A shard that breaks off must not leave an earlier run's file to be merged."""
    require_replaceable(path)
    if path.exists():
        if not (path.is_file() and shards.is_replaceable(path)):
            raise EvalkitError(f"{display_path(path)}: it exists, and is not a shard file. Name another.")
        path.unlink()
    return path


def _split(selected: Selection, total: int) -> dict[Shard, Selection]:
    owned: dict[tuple[Shard, str], list[Case]] = defaultdict(list)
    for suite, cases in selected:
        for case in cases:
            owned[shard_of(suite, case.id, total), suite.name].append(case)
    return {
        shard: [(suite, tuple(owned[shard, suite.name])) for suite, _ in selected]
        for shard in (Shard(number + 1, total) for number in range(total))
    }


def _read_all(files: Sequence[Path | str]) -> dict[Path, ShardResult]:
    """Each shard of one run, once."""
    given = [Path(name).absolute() for name in files]
    paths = [path for each in given for path in (sorted(each.rglob("*.json")) if each.is_dir() else [each])]
    if not paths:
        raise EvalkitError(
            "there is no shard file to merge. Run: evalkit check --shard I/N --shard-file PATH"
        )
    parts: dict[Path, ShardResult] = {}
    seen: dict[Shard, Path] = {}
    for path in paths:
        part = parts[path] = shards.read(path)
        if _asked(part) != _asked(first := parts[paths[0]]):
            raise EvalkitError(
                f"{display_path(paths[0])} and {display_path(path)} are not of one run: "
                f"`{_asked(first)}` and `{_asked(part)}`.\n"
                "Give every shard the same N, suites, cases and gate."
            )
        if part.shard in seen:
            raise EvalkitError(
                f"shard {part.shard} is there twice: {display_path(seen[part.shard])} and {display_path(path)}"
            )
        seen[part.shard] = path
    total = parts[paths[0]].shard.total
    if absent := [shard for number in range(total) if (shard := Shard(number + 1, total)) not in seen]:
        raise EvalkitError(
            f"missing: shard {', '.join(map(str, absent[:20]))}{', …' if absent[20:] else '.'} "
            "The gate needs every one.\nSee why its job wrote no file, and run it again."
        )
    return parts


def _asked(part: ShardResult) -> str:
    words = [*part.suites, *(f"--case {shell_word(case)}" for case in part.cases)]
    return " ".join(
        ["check", *words, *([f"--gate {part.gate}"] if part.gate else []), f"--shard I/{part.shard.total}"]
    )

"""What the reports of `tune` say, whatever their format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from evalkit.compare.engine_remarks import live_warning
from evalkit.metric_kinds import improvement, is_quality, rounded, worth_showing
from evalkit.model import Json
from evalkit.report.label_notes import model_labels_note
from evalkit.report.metric_table import MetricRow, MetricTable, format_mean
from evalkit.text import as_json, clip, count_of, shell_word
from evalkit.tuning.held_out import MIN_CHANGED_CASES
from evalkit.tuning.result import Tuning
from evalkit.tuning.space import Point
from evalkit.tuning.trials import Trial

_VALUE_WIDTH = 30
_REASON_WIDTH = 160
_FLAW_WORDS = {"error": "crashes", "stale": "stale", "limit": "breaks a limit", "unscored": "not scored"}
_RULED_OUT_BY = {
    "error": "a crash",
    "stale": "a call that is not recorded",
    "limit": "a limit",
    "unscored": "a case without the metric",
}
# What TOML forbids in a string, or a terminal would act on. JSON's escapes cover the rest.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def subtitle(tuning: Tuning) -> str:
    """Return what was searched, and for what."""
    points = count_of(len(tuning.trials), "point")
    if tuning.interrupted:
        points += ", interrupted"
    else:
        points += ", the whole grid" if tuning.is_grid else ", chosen by Optuna"
    cases = count_of(len(tuning.objective.weights), "case")
    return f"{cases} · {points} · {tuning.objective.better} {tuning.metric} is better"


def headline(tuning: Tuning) -> str:
    """Return the held-out gain, with its interval and p."""
    held_out = tuning.validation
    if not held_out.changed:
        return f"On held-out cases, tuning does not change {tuning.metric}."
    figures = [f"p = {held_out.p:.3f}"]
    if held_out.interval:
        low, high = (_signed(tuning, end) for end in held_out.interval)
        figures.insert(0, f"95% interval {low} to {high}")
    change = _signed(tuning, held_out.change)
    return f"On held-out cases, tuning changes {tuning.metric} by {change} ({', '.join(figures)})."


def advice(tuning: Tuning) -> str:
    """Return what to do about it."""
    if tuning.recommended:
        return "Recommended: take the best point."
    if tuning.interrupted:
        return "Not recommended: the search was interrupted, so no point has been confirmed as a variant."
    if not tuning.ranked:
        return "Not recommended: every point is ruled out."
    if not tuning.beats_today:
        return "Not recommended: no point that can be used is better than today's values."
    if len(tuning.objective.weights) < MIN_CHANGED_CASES:
        return f"Not recommended: it takes {MIN_CHANGED_CASES} cases or more to tell a gain from luck."
    return "Not recommended: the best point may only be lucky in these cases."


def score_table(tuning: Tuning) -> MetricTable:
    """Return the three means that matter, each with what it is."""
    scores = {"today": (tuning.current, "")}
    scores["held out"] = (tuning.held_out, "each case at the point that the other cases chose")
    if tuning.best:
        scores["best point"] = (tuning.best_score, "on the cases that chose it, which flatters it")
    rows = [MetricRow(name, [format_score(tuning, score), note]) for name, (score, note) in scores.items()]
    return MetricTable(("", tuning.metric, ""), rows, has_changes=False)


def point_table(tuning: Tuning, limit: int | None = None) -> MetricTable:
    """Return the best points, or with no `limit` all of them."""
    ruled_out = [trial for trial in tuning.trials if trial.flaws]
    trials = [*tuning.ranked, *ruled_out] if limit is None else tuning.ranked[:limit]
    rows = []
    for trial in trials:
        note = "best" if trial.point == tuning.best else _FLAW_WORDS.get(trial.status, "")
        score = format_score(tuning, tuning.objective.score(trial))
        rows.append(MetricRow(score, [*map(format_value, trial.point.values()), note]))
    return MetricTable((tuning.metric, *short_names(tuning).values(), ""), rows, has_changes=False)


def short_names(tuning: Tuning) -> dict[str, str]:
    """Return each parameter's name without the dotted start that all attributes share."""
    names = [parameter.name for parameter in tuning.space.parameters]
    parents = [name.split(".")[:-1] for name in names if not name.startswith("$")]
    start = ""
    for parts in zip(*parents, strict=False):
        if len(set(parts)) > 1:
            break
        start += f"{parts[0]}."
    return {name: clip(name.removeprefix(start)) for name in names}


def other_means(tuning: Tuning) -> str:
    """Return how the best point moves the other metrics, if it does."""
    today, best = tuning.today.means, tuning.best_trial.means
    shown = {*worth_showing(today), *worth_showing(best)} - {tuning.metric}
    moves = []
    for name in today:
        if name in shown and name in best and format_mean(name, today[name]) != format_mean(name, best[name]):
            moves.append(f"{name} {format_mean(name, today[name])} → {format_mean(name, best[name])}")
    return f"At the best point, also: {', '.join(moves)}" if moves else ""


def warnings(tuning: Tuning) -> Iterator[str]:
    """Yield what the figures do not show."""
    if tuning.live_calls:
        yield live_warning(tuning.live_calls)
    if tuning.left_out:
        case, flaw = next(iter(tuning.left_out.items()))
        count = count_of(len(tuning.left_out), "case")
        yield f"Left out: {count} that did not replay with today's values. {_in_case(case, flaw.reason)}"
    if tuning.today.flaws:
        case, flaw = next(iter(tuning.today.flaws.items()))
        yield f"Today's values break a limit. {_in_case(case, flaw.reason)}"
    yield from _ruled_out(tuning)
    for name in tuning.no_effect:
        yield f"{name} changed no output. The program may never use it, or use a copy that it made earlier."
    yield from _side_effects(tuning)
    if note := model_labels_note(case for case in tuning.suite.cases if case.id in tuning.objective.weights):
        yield note


def remarks(tuning: Tuning) -> Iterator[str]:
    """Yield what explains the number of cases, and the time taken."""
    if tuning.without_metric:
        yield f"The means leave out {count_of(tuning.without_metric, 'case')} with no {tuning.metric} today."
    if tuning.read_at_import:
        yield f"The import reads {', '.join(tuning.read_at_import)}, so it was repeated for each value."
    if tuning.was_redone:
        yield "The best point scored otherwise as a variant, so every point was replayed again as one."


def variant_table(tuning: Tuning) -> str:
    """Return the best point as TOML, to paste into the settings."""
    values = {**tuning.suite.overrides, **tuning.best}
    lines = [f"[{'.'.join(map(_toml_key, tuning.variant))}]"]
    return "\n".join([*lines, *(f"{_toml(name)} = {_toml(value)}" for name, value in values.items())])


def next_steps(tuning: Tuning) -> list[tuple[str, str]]:
    """Return the commands to run once the table is pasted, each with its purpose."""
    suite, variant = shell_word(tuning.suite.table_name), shell_word(tuning.variant[-1])
    steps = [
        (f"evalkit compare {suite} --variant default --variant {variant}", "to see each case that changes")
    ]
    if any(tuning.best_trial.live_calls.values()):
        steps.insert(0, (f"evalkit record {suite} --variant {variant}", "to store the calls that were live"))
    return steps


def format_score(tuning: Tuning, score: float | None) -> str:
    """Write a mean of the metric that was tuned."""
    return "none" if score is None else format_mean(tuning.metric, score)


def format_value(value: Json) -> str:
    """Write a parameter's value, briefly."""
    return clip(as_json(value), _VALUE_WIDTH)


def format_point(tuning: Tuning, point: Point) -> str:
    """Write a point on one line."""
    names = short_names(tuning)
    return ", ".join(f"{names[name]} = {format_value(value)}" for name, value in point.items())


def _signed(tuning: Tuning, change: float) -> str:
    return format_mean(tuning.metric, change, signed=True, change=tuning.validation.change)


def _ruled_out(tuning: Tuning) -> Iterator[str]:
    by_kind: dict[str, list[Trial]] = defaultdict(list)
    for trial in tuning.trials:
        by_kind[trial.status].append(trial)
    for kind, cause in _RULED_OUT_BY.items():
        if trials := by_kind[kind]:
            case, flaw = next(iter(trials[0].flaws.items()))
            text = f"Ruled out by {cause}: {count_of(len(trials), 'point')}, such as"
            text += f" {format_point(tuning, trials[0].point)}. {_in_case(case, flaw.reason)}"
            if kind == "stale":
                text += " To let an engine answer such calls, add --live ENGINE."
            yield text


def _side_effects(tuning: Tuning) -> Iterator[str]:
    """Yield what gets worse at the best point, since only a limit rules a point out."""
    today, best = tuning.today, tuning.best_trial
    worse: Sequence[str] = [
        name
        for name in today.means
        if is_quality(name)
        and name in best.means
        and rounded(name, improvement(name, best.means[name] - today.means[name], tuning.suite)) < 0
    ]
    if worse and not is_quality(tuning.metric):
        yield f"The best point has a worse {', '.join(worse)}. To rule that out, give the cases a `limit`."
    if newly_failing := sorted(best.failing - today.failing):
        count = count_of(len(newly_failing), "more case")
        yield f"The best point fails the checks of {count}, such as {clip(newly_failing[0])}."


def _in_case(case: str, reason: str) -> str:
    return f"Case {clip(case)}: {clip(reason, _REASON_WIDTH).rstrip('.')}."


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _toml(key)


def _toml(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_key(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", as_json(value))

"""What `tune` found, as one self-contained page. It has no script, and its policy lets none run."""

import math
from collections.abc import Callable, Iterator

from evalkit.metric_kinds import COST, LATENCY, is_quality
from evalkit.report.frame import Markup, page, tag
from evalkit.report.metric_table import MetricTable, format_mean
from evalkit.report.tune import content
from evalkit.report.tune.plots import Axis, Dot, log_axis, name_axis, number_axis, scatter
from evalkit.text import as_text, clip
from evalkit.tuning.result import TuneReport, Tuning
from evalkit.tuning.space import Choice, Parameter
from evalkit.tuning.trials import Trial

_AXIS_LETTERS = 56  # that fit side by side under a plot
_LEGEND = {"today": "today", "best": "the best point", "tried": "other points", "out": "ruled out"}


def render(report: TuneReport) -> str:
    """Return the report as an HTML page that needs no other file."""
    header = tag("header", tag("span.brand", "evalkit"), tag("h1", "Tuning"))
    main = tag("main", *(part for tuning in report.suites.values() for part in _sections(tuning)))
    return page("evalkit tune", header + main, styles=["tune.css"])


def _sections(tuning: Tuning) -> Iterator[Markup]:
    tone = "good" if tuning.recommended else "warn"
    steps = "\n".join(f"{command}  # {purpose}" for command, purpose in content.next_steps(tuning))
    to_paste = [tag("pre.block", content.variant_table(tuning)), tag("pre.dim", steps)] if tuning.best else []
    yield tag(
        "section.card.suite.tuning",
        tag("div.line", tag("h2", tuning.suite.name), tag("span.dim", content.subtitle(tuning))),
        tag(f"p.alert.{tone}", tag("b", content.advice(tuning)), " ", content.headline(tuning)),
        _table(content.score_table(tuning)),
        *(tag("p.dim", text) for text in (content.other_means(tuning), *content.remarks(tuning)) if text),
        *(tag("p.alert.warn", text) for text in content.warnings(tuning)),
        *to_paste,
    )
    figures = [*_parameter_plots(tuning), *_trade_off_plots(tuning)]
    if figures:
        legend = tag("p.line.small.dim", *(tag(f"span.key.{kind}", text) for kind, text in _LEGEND.items()))
        yield tag("section.card.suite", legend, tag("div.figures-grid", *figures))
    yield tag("details.card.suite.tuning", tag("summary", "Every point"), _table(content.point_table(tuning)))


def _table(table: MetricTable) -> Markup:
    rows = [tag("tr", *(tag("td", cell) for cell in (row.metric, *row.cells))) for row in table.rows]
    return tag("div.means", tag("table", tag("tr", *(tag("th", text) for text in table.headings)), *rows))


def _parameter_plots(tuning: Tuning) -> Iterator[Markup]:
    """Yield the metric against each parameter."""
    scores = [
        (trial, score) for trial in tuning.trials if (score := tuning.objective.score(trial)) is not None
    ]
    if not scores or tuning.current is None:
        return
    up = number_axis([tuning.current, *(score for _, score in scores)])
    names = content.short_names(tuning)
    for parameter in tuning.space.parameters:
        across, place_of = _axis_of(parameter)
        dots = [_dot(tuning, trial, place_of(trial.point[parameter.name]), score) for trial, score in scores]
        yield scatter(f"{tuning.metric} against {names[parameter.name]}", dots, across, up, tuning.current)


def _axis_of(parameter: Parameter) -> tuple[Axis, Callable[[float], float]]:
    """Return a parameter's axis, and a function that says where a value is on it."""
    if isinstance(parameter, Choice):
        width = max(_AXIS_LETTERS // parameter.size, 7)
        return name_axis([clip(as_text(value), width) for value in parameter.values]), parameter.position
    if parameter.log:
        return log_axis(parameter.low, parameter.high), math.log10
    return number_axis([parameter.low, parameter.high]), float


def _trade_off_plots(tuning: Tuning) -> Iterator[Markup]:
    """Yield quality against latency and cost, and against the tuned metric if that is no quality."""
    quality = next(filter(is_quality, (tuning.metric, *tuning.today.means)), None)
    if quality is None:
        return
    whole = [trial for trial in (tuning.today, *tuning.trials) if tuning.objective.score(trial) is not None]
    for price in dict.fromkeys(name for name in (tuning.metric, LATENCY, COST) if name != quality):
        dots = []
        for trial in whole:
            if price in trial.means and quality in trial.means:
                dots.append(_dot(tuning, trial, trial.means[price], trial.means[quality]))
        if any(dot.x for dot in dots):
            across, up = number_axis([dot.x for dot in dots]), number_axis([dot.y for dot in dots])
            yield scatter(f"{quality} against {price}", dots, across, up)


def _dot(tuning: Tuning, trial: Trial, x: float, y: float) -> Dot:
    if not trial.point:
        kind = "today"
    elif trial.point == tuning.best:
        kind = "best"
    else:
        kind = "out" if trial.flaws else "tried"
    score = format_mean(tuning.metric, trial.means[tuning.metric])
    return Dot(x, y, kind, f"{content.format_point(tuning, trial.point) or 'today'}: {tuning.metric} {score}")

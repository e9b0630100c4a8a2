"""What `tune` found, as JSON."""

import json

from evalkit.model import Json
from evalkit.report.tune import content
from evalkit.tuning.result import TuneReport, Tuning
from evalkit.tuning.trials import Trial

SCHEMA = "evalkit-tune/1"


def render(report: TuneReport) -> str:
    """Return the report as one JSON object."""
    suites = {name: _suite_data(tuning) for name, tuning in report.suites.items()}
    data = {"schema": SCHEMA, "interrupted": report.interrupted, "suites": suites}
    return json.dumps(data, ensure_ascii=False, indent=2)


def _suite_data(tuning: Tuning) -> Json:
    return {
        "metric": tuning.metric,
        "better": tuning.objective.better,
        "cases": len(tuning.objective.weights),
        "search": "grid" if tuning.is_grid else "optuna",
        "current": tuning.current,
        "best": tuning.best,
        "best_score": tuning.best_score,
        "held_out": tuning.held_out,
        "change": tuning.validation.change,
        "interval": tuning.validation.interval,
        "p": tuning.p,
        "recommended": tuning.recommended,
        "variant": content.variant_table(tuning) if tuning.best else None,
        "fold_choices": [choice.point for choice in tuning.validation.choices],
        "no_effect": tuning.no_effect,
        "read_at_import": tuning.read_at_import,
        "left_out": {case: flaw.reason for case, flaw in tuning.left_out.items()},
        "live_calls": tuning.live_calls,
        "warnings": list(content.warnings(tuning)),
        "remarks": list(content.remarks(tuning)),
        "current_means": tuning.today.means,
        "trials": [_trial_data(trial, tuning) for trial in tuning.trials],
    }


def _trial_data(trial: Trial, tuning: Tuning) -> Json:
    data = {
        "values": trial.point,
        "score": tuning.objective.score(trial),
        "status": trial.status,
        "means": trial.means,
    }
    if trial.flaws:
        case, flaw = next(iter(trial.flaws.items()))
        data |= {"case": case, "reason": flaw.reason}
    return data

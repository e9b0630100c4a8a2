"""Variants side by side, as one JSON object."""

from evalkit.compare.side_by_side import SideBySide, VariantReport
from evalkit.model import Json
from evalkit.report.json_report import case_data, dumps, suite_data

SCHEMA = "evalkit-variants/1"


def render(report: VariantReport) -> str:
    """Return the report as JSON text. A variant and a case have the fields that `check` gives them."""
    cases = []
    for each in report.reports:
        for case in each.cases:
            cases.append(case_data(case) | {"suite": each.suite.table_name, "variant": each.suite.variant})
    suites = {suite.name: _suite(suite) for suite in report.suites}
    return dumps({"schema": SCHEMA, "ok": report.ok, "suites": suites, "cases": cases})


def _suite(suite: SideBySide) -> dict[str, Json]:
    variants = {}
    for report in suite.reports:
        variants[report.suite.variant] = {"overrides": report.suite.overrides, **suite_data(report)}
    return {"base": suite.variants[0], "left_out": suite.left_out, "variants": variants}

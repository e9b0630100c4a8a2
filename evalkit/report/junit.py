"""The report as JUnit XML: a test suite for each suite, and a test for each case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalkit.compare.verdicts import GATES_ON_MEANS
from evalkit.metric_kinds import CALL_METRICS, rounded, worth_showing
from evalkit.model import Comparison, Report, Suite, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import case_lines
from evalkit.report.detail import Detail
from evalkit.report.style import Style
from evalkit.report.suite_notes import suite_facts, suite_notes
from evalkit.report.tag_table import fallen_tags, tag_table, tags_left_out
from evalkit.report.terminal import table_lines
from evalkit.text import clip, escape_controls

_COUNTED_TAGS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_MAX_DETAIL_LINES = 25  # of each kind
_MESSAGE_WIDTH = 300


def render(report: Report) -> str:
    """Return the report as a JUnit XML document."""
    root = Element("testsuites", name="evalkit")
    for suite_report in report.suites:
        root.append(_test_suite(suite_report))
    for element in (root, *root):
        for attribute, tag in _COUNTED_TAGS.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _test_suite(suite_report: SuiteReport) -> Element:
    name = escape_controls(suite_report.suite.name)
    element = Element("testsuite", name=name)
    properties = SubElement(element, "properties")
    telling = worth_showing(suite_report.means)
    for metric, mean in suite_report.means.items():
        if metric in CALL_METRICS and metric not in telling:
            continue
        value = str(rounded(metric, mean))
        SubElement(properties, "property", name=f"mean {escape_controls(metric)}", value=value)

    for case in suite_report.cases:
        test = SubElement(element, "testcase", classname=name, name=escape_controls(case.id))
        _add_outcome(test, case, suite_report.suite)
    if suite_report.gate in GATES_ON_MEANS:
        test = SubElement(element, "testcase", classname=name, name="(means)")
        if suite_report.failures:
            SubElement(
                test, "failure", type="mean", message=escape_controls("; ".join(suite_report.failures))
            )

    lines = [" · ".join(suite_facts(suite_report))]
    lines += map(str, suite_notes(suite_report))
    lines += [*fallen_tags(suite_report), *suite_report.warnings]
    tags = tag_table(suite_report)
    if tags.rows:
        lines += filter(None, [*table_lines(tags, Style()), tags_left_out(suite_report)])
    SubElement(element, "system-out").text = "\n".join(map(escape_controls, lines))
    return element


def _add_outcome(test: Element, case: Comparison, suite: Suite) -> None:
    details = ""
    if case.verdict != "same":
        details = "\n".join(case_lines(Detail(Style(), max_lines=_MAX_DETAIL_LINES), case, suite))
    if case.failed:
        message = clip(f"{case.verdict}: {'; '.join(case.reasons)}", _MESSAGE_WIDTH)
        tag = "error" if case.verdict == "error" else "failure"
        SubElement(test, tag, type=case.verdict, message=message).text = details
        return
    skip_reason = outline.skip_reason(case)
    if skip_reason:
        SubElement(test, "skipped", message=skip_reason)
    if details:
        SubElement(test, "system-out").text = f"{case.verdict}\n{details}"

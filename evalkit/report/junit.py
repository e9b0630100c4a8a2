"""The report as JUnit XML: a test suite for each suite, and a test for each case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.text import clip, escape_controls

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    root = Element("testsuites", name="evalkit")
    root.extend([_suite(part) for part in report.suites])
    for element in (root, *root):
        for name, tag in _COUNTS.items():
            element.set(name, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(part: SuiteReport) -> Element:
    name = escape_controls(part.suite.name)
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    for metric, mean in part.means.items():
        SubElement(properties, "property", name=f"mean {escape_controls(metric)}", value=str(round(mean, 4)))
    for case in part.cases:
        _outcome(SubElement(suite, "testcase", classname=name, name=escape_controls(case.id)), case, part)
    if part.gate == "mean":
        means = SubElement(suite, "testcase", classname=name, name="(means)")
        if part.failures:
            SubElement(means, "failure", type="mean", message=escape_controls("; ".join(part.failures)))
    remarks = [" · ".join(outline.facts(part)), *outline.notes(part), *part.warnings]
    SubElement(suite, "system-out").text = "\n".join(map(escape_controls, remarks))
    return suite


def _outcome(test: Element, case: Comparison, part: SuiteReport) -> None:
    story = "" if case.verdict == "same" else "\n".join(CaseDetail(Style(), most=25).lines(case, part.suite))
    if case.failed:
        message = clip(f"{case.verdict}: {'; '.join(case.reasons)}", 300)
        tag = "error" if case.verdict == "error" else "failure"
        SubElement(test, tag, type=case.verdict, message=message).text = story
        return
    if excuse := outline.excuse(case):
        SubElement(test, "skipped", message=excuse)
    if story:
        SubElement(test, "system-out").text = f"{case.verdict}\n{story}"

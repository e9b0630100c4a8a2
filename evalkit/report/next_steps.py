"""The commands that a report suggests running next."""

from typing import TypeAlias

from evalkit.compare.label_coverage import rests_on_unlabelled
from evalkit.model import Comparison, Report, SuiteReport
from evalkit.report.label_notes import label_command
from evalkit.report.outline import worst_first
from evalkit.text import shell_word, suite_command

Step: TypeAlias = tuple[str, str]  # a command, and what it is for


def next_steps(report: Report, *, shows_whole_cases: bool = False) -> list[Step]:
    """Return the commands to run next, each with what it is for."""
    steps = []
    for suite_report in report.suites:
        differing = worst_first(
            (case for case in suite_report.cases if case.verdict != "same"), [suite_report]
        )
        if suite_report.suite.live_engines:  # any other command would find these cases stale
            if differing:
                name = shell_word(suite_report.suite.name)
                steps.append((f"evalkit record {name} --missing", "store the calls, to keep this change"))
        elif not suite_report.revision:
            steps += _steps_to_investigate(suite_report, differing, shows_whole_cases)
            steps += _steps_to_accept(suite_report, differing)
        elif differing:
            arguments = f"{shell_word(suite_report.revision)} {shell_word(suite_report.suite.name)}"
            steps.append((f"evalkit compare {arguments} {case_flag(differing[0])}", "look at one case"))
            steps += _steps_to_judge(suite_report, differing) + steps_to_label(suite_report)
    return steps


def _steps_to_investigate(
    suite_report: SuiteReport, differing: list[Comparison], is_shown: bool
) -> list[Step]:
    suite = suite_report.suite
    name = shell_word(suite.name)
    steps = []
    if any(case.verdict == "stale" for case in differing):
        steps.append((f"evalkit record {name} --missing", "record the calls that cassettes lack"))
    still_in_suite = [case for case in differing if case.case]
    if suite.wiki_flags is None and suite_report.compared and still_in_suite and not is_shown:
        steps.append((f"evalkit replay {name} {case_flag(still_in_suite[0])}", "look at one case"))
    return steps + _steps_to_judge(suite_report, differing) + steps_to_label(suite_report)


def steps_to_label(suite_report: SuiteReport) -> list[Step]:
    """Return the command that labels results, if some that entered or left the top ranks have no label."""
    if rests_on_unlabelled(suite_report):
        return [(label_command(suite_report.suite), "grade the results that have no label")]
    return []


def _steps_to_judge(suite_report: SuiteReport, differing: list[Comparison]) -> list[Step]:
    if any(case.failed and (case.status == "needs-judge" or waits_for_score(case)) for case in differing):
        return [(suite_command("judge", suite_report.suite), "score the outputs that need a model")]
    return []


def _steps_to_accept(suite_report: SuiteReport, differing: list[Comparison]) -> list[Step]:
    suite = suite_report.suite
    is_in_settings = suite.wiki_flags is None
    if not is_in_settings and not suite.outputs:  # a self-test, or no outputs: there is nothing to accept
        return []
    if any(case.is_unusable for case in differing):
        return []
    command = suite_command("accept", suite)
    if not suite_report.compared:
        return [(command, "make these results the baseline")]
    if all(case.broken_limits or waits_for_score(case) for case in differing):  # accepting fixes neither
        return []
    purpose = "if the changes are intended"
    if is_in_settings:
        purpose += " (`review` asks case by case)"
    return [(command, purpose)]


def waits_for_score(case: Comparison) -> bool:
    """Say whether an assert of the case waits for a model's score, in any recording."""
    decisions = [each.result.decision for each in case.recordings if each.result]
    return any(decision and decision.waiting for decision in decisions)


def case_flag(case: Comparison) -> str:
    """Return the `--case` flag that selects this case."""
    if case.id.startswith("-"):  # after a space, the id would be read as another flag
        return f"--case={shell_word(case.id)}"
    return f"--case {shell_word(case.id)}"

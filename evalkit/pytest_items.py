"""Each case as a pytest test. A suite's selected cases are replayed together, when the first is due."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import pytest

from evalkit import files
from evalkit.api.evaluation import Evaluation, evaluate, load_evaluations, runnable
from evalkit.compare.verdicts import GATES_ON_MEANS
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, SuiteReport
from evalkit.report import outline
from evalkit.report.detail import Detail
from evalkit.report.next_steps import case_flag
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.runner.scratch import Scratch
from evalkit.text import escape_controls, shell_word

MEANS = "(means)"  # the name of the extra test of a suite whose gate rules on its means

_Outcome: TypeAlias = tuple[str, str]  # "pass", "fail" or "skip", and a message

_MAX_CHANGES_SHOWN = 25


class Plugin:
    """Adds the cases to the tests that pytest has collected."""

    def __init__(self, config: pytest.Config) -> None:
        # Our ids are taken out of the arguments, since pytest would look for files of those names.
        self.requested_ids = [arg for arg in config.args if arg.startswith("evalkit::")]
        config.args = [arg for arg in config.args if arg not in self.requested_ids]
        # Under pytest-xdist the first worker to need a suite replays it, and leaves the outcomes here.
        self.outcomes_folder: str = getattr(config, "workerinput", {}).get("evalkit", "")
        if not self.outcomes_folder:
            scratch = Scratch()
            config.add_cleanup(scratch.remove)
            self.outcomes_folder = str(scratch.path)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Tell a pytest-xdist worker where the outcomes are shared."""
        node.workerinput["evalkit"] = self.outcomes_folder

    @pytest.hookimpl(tryfirst=True)  # before -k and -m select
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Add a test for each case, or only for those that the command line names."""
        project = Project.from_parent(session, name="evalkit", nodeid="evalkit")
        project.outcomes_folder = Path(self.outcomes_folder)
        tests = list(session.genitems(project))
        for node_id in self.requested_ids:
            if tests and not any(_is_under(test, node_id) for test in tests):
                raise pytest.UsageError(f"not found: {node_id}")
        items.extend(filter(self._is_requested, tests))

    def _is_requested(self, test: pytest.Item) -> bool:
        if not self.requested_ids:
            return True
        return any(_is_under(test, node_id) for node_id in self.requested_ids)


def _is_under(test: pytest.Item, node_id: str) -> bool:
    """Say whether the id is that of the test, or of one of its parents."""
    return f"{test.nodeid}::".startswith(f"{node_id}::")


class Project(pytest.Collector):
    """The evalkit project at or above the folder in which pytest was started."""

    outcomes_folder: Path

    def collect(self) -> Iterator["SuiteTests"]:
        """Yield a collector for each suite."""
        try:
            variants = self.config.getoption("evalkit_variant")
            tags = self.config.getoption("evalkit_tag")
            root = self.config.invocation_params.dir
            evaluations = load_evaluations((), (), root, tags=tags, variants=variants)
            if not any(evaluation.cases or evaluation.baseline for evaluation in evaluations):
                runnable(evaluations)  # raises the error that says that there is no case
        except EvalkitError as error:
            raise self.CollectError(f"evalkit: {error}") from None
        for number, evaluation in enumerate(evaluations):
            tests = SuiteTests.from_parent(self, name=evaluation.suite.name)
            tests.evaluation = evaluation
            tests.outcomes_file = self.outcomes_folder / f"{number}.json"
            yield tests


class SuiteTests(pytest.Collector):
    """The tests of one suite."""

    evaluation: Evaluation
    outcomes_file: Path
    _outcomes: dict[str, _Outcome] | None = None

    def collect(self) -> Iterator["CaseTest"]:
        """Yield a test for each case in the suite or its baseline, and one for a gate on the means."""
        self.add_marker("evalkit")
        suite = self.evaluation.suite
        names = [case.id for case in self.evaluation.cases]
        names.extend(self.evaluation.missing_ids())
        if suite.gate in GATES_ON_MEANS:
            names.append(MEANS)
        for name in dict.fromkeys(names):
            yield CaseTest.from_parent(self, name=name)

    def outcome(self, name: str) -> _Outcome:
        """Return one test's outcome. The first call in any worker replays the suite."""
        if self._outcomes is None:
            with files.locked(self.outcomes_file):
                if not self.outcomes_file.exists():
                    files.write_text(self.outcomes_file, json.dumps(self._replay()))
                self._outcomes = json.loads(files.read_text(self.outcomes_file))
        return self._outcomes[name]

    def _replay(self) -> dict[str, _Outcome]:
        """Replay the cases whose tests were selected, and return the outcomes by name."""
        names = {item.name for item in self.session.items if item.parent is self}
        evaluation = self.evaluation
        if names and MEANS not in names:  # the means need every case
            cases = [case for case in evaluation.cases if case.id in names]
            evaluation = evaluation._replace(cases=cases, requested_ids=tuple(names))
        try:
            report = evaluate([evaluation], require_baseline=True)
        except EvalkitError as error:
            return dict.fromkeys(names, ("fail", f"evalkit: {error}"))
        (suite_report,) = report.suites
        outcomes = {MEANS: ("pass", "")}
        if suite_report.failures:
            outcomes[MEANS] = ("fail", "\n".join(suite_report.failures))
        # Under `significant` no case fails for its score, so some test must give the gate's answer.
        stands_for_means = suite_report.gate == "significant" and MEANS not in names
        for case in suite_report.cases:
            outcomes[case.id] = _outcome_of(case, suite_report)
            if stands_for_means and suite_report.failures and not case.failed:
                outcomes[case.id] = outcomes[MEANS]
        return outcomes


class CaseTest(pytest.Item):
    """The test of one case."""

    def runtest(self) -> None:
        """Pass, fail or skip as the case's outcome says."""
        assert isinstance(self.parent, SuiteTests)
        outcome, message = self.parent.outcome(self.name)
        if outcome == "fail":
            pytest.fail(message, pytrace=False)
        if outcome == "skip":
            pytest.skip(message)

    def reportinfo(self) -> tuple[Path, int, str]:
        """Return the path, line and title that pytest shows for this test."""
        assert isinstance(self.parent, SuiteTests)
        title = escape_controls(f"{self.parent.name}: {self.name}")
        return self.parent.evaluation.suite.goldens, 0, title


def _outcome_of(case: Comparison, suite_report: SuiteReport) -> _Outcome:
    if case.failed:
        return "fail", _failure_message(case, suite_report)
    skip_reason = outline.skip_reason(case)
    if skip_reason:
        return "skip", skip_reason
    return "pass", ""


def _failure_message(case: Comparison, suite_report: SuiteReport) -> str:
    _heading, *details = render_case(case, suite_report, Detail(Style(), max_lines=_MAX_CHANGES_SHOWN))
    lines = [
        f"{case.verdict}: {escape_controls(case.reasons[0])}",
        *details,
        f"Run: evalkit check {shell_word(case.suite)} {case_flag(case)}",
    ]
    return "\n".join(lines)

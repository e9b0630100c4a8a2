"""Each case as a pytest test. A suite's selected cases are replayed together, when the first is due."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from evalkit import files
from evalkit.api.evaluation import Baselines, choose, evaluate
from evalkit.errors import EvalkitError
from evalkit.model import Comparison, Suite, SuiteReport
from evalkit.report import outline
from evalkit.report.case_detail import CaseDetail
from evalkit.report.style import Style
from evalkit.report.terminal import render_case
from evalkit.text import escape_controls, shell_word

MEANS = "(means)"  # the test of a suite whose gate is `mean`


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        # pytest would look for a file of that name.
        self.named = [arg for arg in config.args if arg.startswith("evalkit::")]
        config.args = [arg for arg in config.args if arg not in self.named]
        # Under pytest-xdist the first worker to need a suite replays it, and leaves the outcomes here.
        self.folder: str = getattr(config, "workerinput", {}).get("evalkit", "")
        if not self.folder:
            scratch = tempfile.TemporaryDirectory(prefix="evalkit-pytest-")
            config.add_cleanup(scratch.cleanup)
            self.folder = scratch.name

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["evalkit"] = self.folder

    @pytest.hookimpl(tryfirst=True)  # before -k and -m select
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        project = Project.from_parent(session, name="evalkit", nodeid="evalkit")
        project.folder = Path(self.folder)
        found = list(session.genitems(project))
        for name in self.named:
            if found and not any(_is_under(item, name) for item in found):
                raise pytest.UsageError(f"not found: {name}")
        items += [item for item in found if not self.named or any(_is_under(item, n) for n in self.named)]


def _is_under(item: pytest.Item, name: str) -> bool:
    return f"{item.nodeid}::".startswith(f"{name}::")


class Project(pytest.Collector):
    folder: Path

    def collect(self) -> Iterator["SuiteTests"]:
        try:
            selected, baselines = choose((), (), self.config.invocation_params.dir)
            if not any(cases or baselines[suite.name] for suite, cases in selected):
                evaluate(selected, baselines=baselines)  # says that there is no case
        except EvalkitError as error:
            raise self.CollectError(f"evalkit: {error}") from None
        for number, (suite, _) in enumerate(selected):
            tests = SuiteTests.from_parent(self, name=suite.name)
            tests.suite, tests.baselines, tests.file = suite, baselines, self.folder / f"{number}.json"
            yield tests


class SuiteTests(pytest.Collector):
    suite: Suite
    baselines: Baselines
    file: Path
    _outcomes: dict[str, tuple[str, str]] | None = None

    def collect(self) -> Iterator["CaseTest"]:
        self.add_marker("evalkit")
        names = [*(case.id for case in self.suite.cases), *(self.baselines[self.suite.name] or ())]
        for name in dict.fromkeys([*names, MEANS] if self.suite.gate == "mean" else names):
            yield CaseTest.from_parent(self, name=name)

    def outcome(self, name: str) -> tuple[str, str]:
        if self._outcomes is None:
            with files.locked(self.file):
                if not self.file.exists():
                    files.write_text(self.file, json.dumps(self._replay()))
                self._outcomes = json.loads(files.read_text(self.file))
        return self._outcomes[name]

    def _replay(self) -> dict[str, tuple[str, str]]:
        names = {item.name for item in self.session.items if item.parent is self}
        only = () if MEANS in names else tuple(names)
        cases = tuple(case for case in self.suite.cases if not only or case.id in names)
        try:
            report = evaluate(
                [(self.suite, cases)], baselines=self.baselines, only=only, require_baseline=True
            )
        except EvalkitError as error:
            return dict.fromkeys(names, ("fail", f"evalkit: {error}"))
        (part,) = report.suites
        outcomes = {MEANS: ("fail" if part.failures else "pass", "\n".join(part.failures))}
        return outcomes | {case.id: _outcome(case, part) for case in part.cases}


class CaseTest(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, SuiteTests)
        outcome, message = self.parent.outcome(self.name)
        if outcome == "fail":
            pytest.fail(message, pytrace=False)
        if outcome == "skip":
            pytest.skip(message)

    def reportinfo(self) -> tuple[Path, int, str]:
        assert isinstance(self.parent, SuiteTests)
        return self.parent.suite.goldens, 0, escape_controls(f"{self.parent.name}: {self.name}")


def _outcome(case: Comparison, part: SuiteReport) -> tuple[str, str]:
    if not case.failed:
        excuse = outline.excuse(case)
        return ("skip", excuse) if excuse else ("pass", "")
    _, *story = render_case(case, part, CaseDetail(Style(), most=25))
    command = f"evalkit check {shell_word(case.suite)} {outline.case_flag(case)}"
    return "fail", "\n".join(
        [f"{case.verdict}: {escape_controls(case.reasons[0])}", *story, f"Run: {command}"]
    )

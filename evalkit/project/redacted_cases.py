"""A suite's cases as reports and the judge see them. Only the target and the checks get the real text."""

from evalkit.cassette.secrets.redact import Redactor
from evalkit.model import Case, Check, Suite


class RedactedCases:
    def __init__(self, suite: Suite) -> None:
        self.redactor = Redactor(suite)  # from here on it knows the cases' secrets too
        texts = [[case.input, case.expected, case.rubric, *case.asserts] for case in suite.cases]
        shown = self.redactor.values(texts)
        self._cases = {
            case.id: case._replace(input=new[0], expected=new[1], rubric=new[2], asserts=tuple(new[3:]))
            for case, old, new in zip(suite.cases, texts, shown, strict=True)
            if new is not old and new != old
        }

    def case(self, case: Case) -> Case:
        return self._cases.get(case.id, case)

    def checks(self, case: Case, checks: tuple[Check, ...]) -> tuple[Check, ...]:
        """`checks` are those of the case's asserts, in order."""
        if case.id not in self._cases and not any(check.why for check in checks):
            return checks
        return tuple(
            check._replace(text=text, why=check.why and self.redactor.message(check.why))
            for check, text in zip(checks, self.case(case).asserts, strict=True)
        )

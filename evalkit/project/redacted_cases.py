"""A suite's cases as reports and the judge see them. Only the target and the checks get the real text."""

import json

from evalkit.cassette.secrets.by_name import for_display
from evalkit.model import Case, Check, Suite


class RedactedCases:
    """Gives a suite's cases and checks without their secrets."""

    def __init__(self, suite: Suite) -> None:
        self.redactor = for_display(suite)  # it learns the cases' secrets too, as it redacts them below
        originals = [[case.input, case.expected, case.rubric, *case.asserts] for case in suite.cases]
        inputs = json.loads(self.redactor.prose(json.dumps([case.input for case in suite.cases])))
        pairs = zip(inputs, originals, strict=True)
        all_redacted = self.redactor.values([[case_input, *rest] for case_input, (_, *rest) in pairs])
        self._cases_with_secrets: dict[str, Case] = {}
        for case, original, redacted in zip(suite.cases, originals, all_redacted, strict=True):
            if redacted == original:
                continue
            case_input, expected, rubric, *asserts = redacted
            self._cases_with_secrets[case.id] = case._replace(
                input=case_input, expected=expected, rubric=rubric, asserts=tuple(asserts)
            )

    def case(self, case: Case) -> Case:
        """Return the case without its secrets."""
        return self._cases_with_secrets.get(case.id, case)

    def checks(self, case: Case, checks: tuple[Check, ...]) -> tuple[Check, ...]:
        """Return the checks without secrets. They must be those of the case's asserts, in order."""
        if case.id not in self._cases_with_secrets and not any(check.why for check in checks):
            return checks
        redacted = []
        for check, text in zip(checks, self.case(case).asserts, strict=True):
            why = check.why
            if why:
                why = self.redactor.message(why)
            redacted.append(check._replace(text=text, why=why))
        return tuple(redacted)

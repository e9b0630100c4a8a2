"""Reports say where a `rubric` or an `expected` has no part in the grade."""

import pytest
from support.graded import suite_of

from evalkit.grade.cascade.tiers import Cascade
from evalkit.grade.cascade.unused import unused_field_remarks
from evalkit.model import Case, Run

DIFFLIB = {"embedding": {"backend": "difflib"}}
ASSERTS = ("contains:a",)


@pytest.mark.parametrize(
    ("case", "cascade", "words"),
    [
        (Case("c", asserts=ASSERTS, rubric="Kind"), {}, "`rubric` is not used, since the asserts"),
        (Case("c", asserts=ASSERTS, expected="a"), DIFFLIB, "`expected` is only an example answer"),
        (Case("c", expected="a", rubric="Kind"), DIFFLIB, "`rubric` is not used, since similarity"),
    ],
)
def test_the_case_and_the_suite_both_say_so(case, cascade, words):
    suite = suite_of(case, Case("other", asserts=ASSERTS), cascade=cascade)
    decision = Cascade(suite).decide(case, Run("c", "a"))
    assert decision.status == "pass"
    assert decision.notes[-1].startswith(words)
    (remark,) = unused_field_remarks(suite)
    assert remark.startswith(f"In 1 case (c), {words}")


def test_the_judge_uses_both():
    assert unused_field_remarks(suite_of(Case("c", expected="a", rubric="Kind"))) == ()

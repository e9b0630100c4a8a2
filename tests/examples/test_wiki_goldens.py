from support.project import REPOSITORY

from evalkit.api.check import check


def test_this_repository_s_wiki_passes_and_shows_every_tier():
    report = check(["wiki"], root=REPOSITORY)
    assert {(case.verdict, case.status) for case in report.cases} == {("same", "pass")}
    tiers = {case.result.decision.decided_by for case in report.cases}
    assert tiers == {"tier1-asserts", "tier2-embedding", "tier3-judge"}

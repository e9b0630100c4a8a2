"""The committed recording of the hybrid search serves for ranking work, with no server running."""

import shutil

import pytest
from support.examples import copy_examples
from support.project import REPOSITORY

from examples.databases import programs

SUITE = "hybrid_search"
RANKING = "examples/hybrid_search/ranking.py"


def verdict_after(project, old, new):
    project.edit(RANKING, old, new)
    (case,) = project.cases("check", SUITE, "--case", "dull-knife", status=2).values()
    project.edit(RANKING, new, old)
    return case["verdict"]


@pytest.mark.large
def test_a_new_ranking_is_judged_and_a_new_query_is_stale(project):
    for folder in ("examples", f"goldens/{SUITE}", f"cassettes/{SUITE}"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    settings = (REPOSITORY / "evalkit.toml").read_text(encoding="utf-8")
    project.write(
        "evalkit.toml", settings[settings.index(f"[suites.{SUITE}]") : settings.index("[suites.wiki]")]
    )

    assert verdict_after(project, '"vectors": 0.7', '"vectors": 0.9') == "changed"
    assert verdict_after(project, "(-scores[id], id)", "(scores[id], id)") == "regressed"
    assert verdict_after(project, "CANDIDATES = 10", "CANDIDATES = 11") == "stale"


@pytest.mark.large
@pytest.mark.skipif(bool(programs.missing()), reason="PostgreSQL, pgvector or Redis is not installed")
def test_a_new_recording_has_the_committed_results(tmp_path, monkeypatch):
    examples = copy_examples(tmp_path, monkeypatch, suites=[SUITE])
    examples.record(SUITE, "--databases")
    shutil.copy(REPOSITORY / "goldens" / SUITE / "baseline.json", tmp_path / "goldens" / SUITE)
    assert {case["verdict"] for case in examples.cases("check").values()} == {"same"}

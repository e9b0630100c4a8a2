"""The commands and settings on the pages about importing run as written."""

import re
import shlex

from interop.foreign import URL, interaction, vcr
from interop.test_replay_eval import SEARCH, case, golden
from support.project import REPOSITORY


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def run_commands(project, page):
    for line in blocks(page, "sh").splitlines():
        project.evalkit(*shlex.split(line)[1:])


def test_from_vcrpy_and_back(project):
    project.write("evalkit.toml", '[suites.search]\ntarget = "app:run"\nqrels = "labels.txt"\n')
    project.write("labels.txt", "tea 0 b 1\n")
    project.write("app.py", f"import requests\nrun = lambda query: requests.get({URL!r}).json()\n")
    project.write("tests/cassettes/tea.yaml", vcr(interaction(body={"string": '["a", "b"]'})))
    run_commands(project, "import-export.md")
    run_commands(project, "from-vcrpy.md")
    assert project.read("run.txt") == "tea Q0 a 1 2 evalkit\ntea Q0 b 2 1 evalkit\n"


def test_from_replay_eval(project):
    project.write("evalkit.toml", blocks("from-replay-eval.md", "toml"))
    project.write("scripts/search.py", SEARCH)
    project.write("scripts/pipeline.py", "from search import run\n")
    project.write("scripts/route.py", "def route_query(query):\n    return {}\n")
    project.write("tests/golden/pipeline_golden.json", golden(case(limit={"min_kept": 2})))
    run_commands(project, "from-replay-eval.md")
    assert '"url": "b"' in project.read("goldens/search/baseline.json")

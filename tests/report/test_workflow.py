"""The GitHub workflows in the manual are valid."""

import re
import shutil
import subprocess

import pytest
from support.project import REPOSITORY


@pytest.mark.skipif(not shutil.which("actionlint"), reason="there is no actionlint on PATH")
def test_the_documented_workflows_pass_actionlint():
    page = (REPOSITORY / "docs" / "guides" / "ci.md").read_text(encoding="utf-8")
    single, matrix = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    for workflow in (single, matrix):
        subprocess.run(["actionlint", "-"], input=workflow, encoding="utf-8", check=True)

"""The report on a process that ended with a traceback names the exception."""

import pytest

import evalkit

APP = """
    import os, traceback, evalkit
    DIES = True
    def run(query):
        try:
            raise ImportError(f"private words in {evalkit.__file__}")
        except ImportError:
            traceback.print_exc()
        if DIES:
            os._exit(1)
        return "fine"
"""


def test_the_last_line_is_kept_but_for_a_live_runs_message(project):
    project.pipeline(APP)
    live = project.evalkit("record", status=1).stdout
    assert " ImportError\n" in live
    assert "private words" not in live  # the process could not say which secrets it had met
    project.edit("app.py", "DIES = True", "DIES = False")
    project.evalkit("record")
    project.edit("app.py", "DIES = False", "DIES = True")
    (case,) = evalkit.replay(root=project.root).cases
    assert case.run.error.splitlines()[-1].startswith("ImportError: private words in ")


@pytest.mark.parametrize(
    ("code", "blames_settings"), [("def other(): pass", True), ("def run(:", False), ("{}['KEY']", False)]
)
def test_a_failed_import_points_to_the_settings_only_where_they_may_be_wrong(project, code, blames_settings):
    project.pipeline(code)
    said = project.evalkit("record", status=1).stderr
    assert "cannot import the target" in said
    assert ("Check `target`" in said) is blames_settings

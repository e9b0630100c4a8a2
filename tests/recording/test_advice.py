"""What `record` advises, through the real command."""

from pathlib import Path

import pytest
from support.server import Server

TAGGED_CHAT = (Path(__file__).with_name("programs") / "tagged_chat.py").read_text("utf-8")


def advised_lines(report):
    return [line.strip() for line in report.splitlines() if line.strip().startswith("ignore")]


@pytest.mark.large
def test_the_pasted_advice_settles_the_proof_for_free_and_edits_stay_red(project, monkeypatch):
    project.pipeline(TAGGED_CHAT, [{"id": "one", "input": "tea"}], 'view = "app:view"\n')
    with Server({"*": lambda _: "an answer"}) as server:
        monkeypatch.setenv("URL", server.url)
        lines = advised_lines(project.evalkit("record", status=2).stdout)
        assert lines == [
            'ignore_request = ["$ ~ at {number}", "@url ~ jobs/{id:12}/", '
            '"messages.2.content ~ job\\" {hex:4-8}", "nonce ~ {hex:12-16}"]',
            'ignore = ["$ ~ trace {hex:4-8}", "answer ~ trace {hex:4-8}"]',
        ]
        project.write("evalkit.toml", project.read("evalkit.toml") + "\n".join(lines))
        server.requests.clear()
        project.evalkit("record", "s", "--case=one", "--missing")
        assert server.requests == []
    project.evalkit("accept")
    project.evalkit("check")
    for old, new in (("Be polite.", "Be brief."), ("{found}", ""), ("{answer} (", "(")):
        project.write("app.py", TAGGED_CHAT.replace(old, new))
        project.evalkit("check", status=2)


def test_no_advice_hides_what_is_stable_in_a_case_that_was_recorded_earlier(project):
    code = "import os\ndef run(q): return {'doc': os.urandom(4).hex() if q == 'random' else '0badf00d'}"
    project.pipeline(code, [{"input": "fixed"}, {"input": "random"}])
    project.evalkit("record", "--case=fixed")
    report = project.evalkit("record", "--case=random", status=2).stdout
    assert advised_lines(report) == []
    assert "~ doc:" in report
    assert "No rule was found that settles 1 case" in report

"""What the manual shows but does not run: links, example files, and commands named in a sentence."""

import argparse
import json
import re
import tomllib
from importlib import import_module
from textwrap import indent

import pytest
from manual import command_reference
from manual.pages import PAGES, Page
from manual.steps import is_step
from support.project import REPOSITORY

import evalkit
from evalkit.cassette import store
from evalkit.cli.main import COMMANDS
from evalkit.project import settings
from evalkit.project.cases import load_cases

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)

AROUND_A_CALL = """\
format: evalkit-cassette/2
engines:
  engine:
%s
run:
  calls:
    engine:
    - {order: 1, ms: 1}
end: true
"""


@each_page
def test_links_lead_somewhere(page):
    for link in page.links:
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            path = page.path.parent / (name or page.name)
            assert path.exists(), link
            assert not anchor or anchor in Page(path).anchors, link


def test_the_index_lists_every_page():
    listed = {link.rpartition("/")[2] for link in PAGES["index"].links}
    assert set(PAGES) - listed == {"README.md", "index"}


def test_the_reference_of_commands_is_up_to_date():
    written = command_reference.PATH.read_text(encoding="utf-8")
    assert written == command_reference.render(), "run: .venv/bin/python tests/manual/command_reference.py"


def load_settings(project, text):
    """A fragment stands for a suite that has a target."""
    (suite,) = tomllib.loads(text)["suites"]
    if not re.search(r"^(target|command|outputs) =", text, re.MULTILINE):
        header = f"[suites.{suite}]\n"
        text = f'{header}target = "app:run"\n{text.replace(header, "")}'
    assert settings.read(project.write("evalkit.toml", text))


def load_yaml(project, text):
    if text.startswith("- request:"):  # one call of a cassette
        text = AROUND_A_CALL % indent(text.rstrip(), "  ")
    elif text.startswith("asserts:"):  # a field of a case
        text = "- input: q\n" + indent(text, "  ")
    if text.startswith("format:"):
        assert store.load(project.write("cassette.yaml", text)).calls
    elif "runs-on:" not in text:  # tests/report gives workflows to actionlint
        assert load_cases(project.write("yaml/cases.yaml", text).parent)


LOADERS = {
    "toml": load_settings,
    "yaml": load_yaml,
    "csv": lambda project, text: load_cases(project.write("csv/cases.csv", text).parent)[0],
    "markdown": lambda project, text: load_cases(project.write("pages/page.md", text).parent)[0],
    "json": lambda project, text: json.loads(text),
}


@each_page
def test_example_files_load(page, project):
    for fence in page.fences:
        if fence.language == "text":
            assert not re.search(r"^(\$ |(evalkit|make|pip|git) )", fence.text, re.MULTILINE), "mark it `sh`"
        elif not is_step(fence):  # those are run
            assert fence.language in LOADERS, f"nothing tests a block marked {fence.language!r}"
            LOADERS[fence.language](project, fence.text)


def flags_of(command):
    parser = argparse.ArgumentParser()
    import_module(f"evalkit.cli.{command}").configure(parser)
    return set(parser._option_string_actions)


@each_page
def test_commands_in_sentences_exist(page):
    makefile = (REPOSITORY / "Makefile").read_text(encoding="utf-8")
    targets = re.search(r"^\.PHONY:(.*)", makefile, re.MULTILINE)[1].split()
    for span in page.spans:
        words = span.removeprefix("evalkit ").split()
        if words and (span.startswith("evalkit ") or words[0] in COMMANDS):
            assert words[0] in COMMANDS, span
            assert {word for word in words if word.startswith("--")} <= flags_of(words[0]), span
        elif span.startswith("make "):
            assert words[1] in [*targets, "-n"], span
        elif function := re.match(r"evalkit\.(\w+)\(", span):
            assert callable(getattr(evalkit, function[1]))


def test_every_command_and_function_is_in_the_manual():
    text = "".join(page.path.read_text(encoding="utf-8") for page in PAGES.values())
    assert [name for name in COMMANDS if f"evalkit {name}" not in text] == []
    named = {span.partition("(")[0] for span in PAGES["python.md"].spans}
    assert set(evalkit._OPERATIONS) <= named

"""Writes docs/reference/commands.md from the parsers: python tests/manual/command_reference.py"""

import argparse
from importlib import import_module
from pathlib import Path

from evalkit.cli.main import COMMANDS

PATH = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"

INTRODUCTION = """\
# Commands

<!-- Written from the parsers by `python tests/manual/command_reference.py`. Edit the help texts instead. -->

This page lists every command and flag, as `--help` does. Run a command anywhere inside your project.
It exits with 0 if all is well, with 2 if the gate failed, and with 1 if it could not run.
"""


def render():
    lines = [INTRODUCTION, "| command | use it to |", "| --- | --- |"]
    lines += [f"| [`{name}`](#{name}) | {summary} |" for name, summary in COMMANDS.items()]
    for name in COMMANDS:
        lines += section(name)
    return "\n".join(lines) + "\n"


def section(name):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"evalkit.cli.{name}").configure(parser)
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    positionals = [spelling(action) for action in actions if not action.option_strings]
    usage = " ".join(["evalkit", name, *positionals])
    lines = ["", f"## {name}", "", f"Run `{usage}` to {COMMANDS[name]}.", ""]
    lines += ["| argument | meaning |", "| --- | --- |"]
    for action in actions:
        assert action.help, f"{spelling(action)} of `evalkit {name}` has no help text"
        cells = f"`{spelling(action)}`", action.help % vars(action)
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return lines


def spelling(action):
    """Return an argument as it is typed, such as `-j, --jobs N` or `[SUITE ...]`."""
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    forms = {0: "", "?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ...", argparse.REMAINDER: "..."}
    return f"{', '.join(action.option_strings)} {forms.get(action.nargs, value)}".strip()


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")

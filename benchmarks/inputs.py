"""Makes the seeded projects. Each has one suite, `s`, and what every tool must answer, in expected.json."""

import json
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.app.ranking import ENGINES
from benchmarks.engines import Engines, words
from benchmarks.measure import EVALKIT, HERE, Failed, run

RELEASE = "e889c3a"
RECORDED_WHOLE = 20  # a larger suite has one case recorded, and the others written in its image


class Program(NamedTuple):
    target: str  # in app/
    client: str  # the HTTP clients that it uses, with spaces between them
    config: Mapping[str, str] = {}  # more constants for its config.py
    engines: str = ""  # more lines for that table of the settings


def peer(script: str, tool: str) -> tuple[str, ...]:
    return sys.executable, str(HERE / "peers" / f"{script}.py"), tool


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), "utf-8")


def queries(count: int) -> list[str]:
    return [f"query-{n}" for n in range(count)]


class Inputs:
    def __init__(self, root: Path, scale: float, cranfield: Path) -> None:
        self.root, self.scale, self.cranfield = root, scale, cranfield
        port = root / "port"  # cassettes hold it, so kept inputs need the same one again
        self.engines = Engines(int(port.read_text()) if port.exists() else 0)
        write(port, self.engines.server_port)
        self.bell = root / "bell"  # the programs whose imports are counted list this folder
        self.bell.mkdir(exist_ok=True)

    def sized(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        folder = self.root / name
        if not (folder / "ready").exists():
            print(f"preparing {name}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "ready").touch()
        return folder

    def live(self, name: str, program: Program, inputs: Sequence[str], cassetter: bool = False) -> Path:
        """Make a project, and run it with no tool for the expected outputs. evalkit has no part in it."""

        def make(folder: Path) -> None:
            self._write_program(folder, program, inputs)
            with (folder / "calls.marshal").open("wb") as self.engines.log:
                try:
                    write(folder / "expected.json", run([*peer("replay", "live"), "--json"], folder).printed)
                finally:
                    self.engines.log = None
            if cassetter:
                run([*peer("replay", "cassetter"), "--record"], folder)

        return self.once(f"{name}.live", make)

    def recorded(self, live: Path, by_release: bool = False) -> Path:
        """Make a copy of a project with evalkit's cassettes and baseline."""
        python = self.release() if by_release else (sys.executable,)
        evalkit = (*python, "-m", "evalkit")

        def make(folder: Path) -> None:
            copy(live, folder, "cassetter", "calls.marshal", "store")
            if len((folder / "goldens/s/cases.jsonl").read_bytes().splitlines()) <= RECORDED_WHOLE:
                run([*evalkit, "record"], folder)
            else:
                run([*evalkit, "record", "--case", "case-0"], folder)
                run([*python, str(HERE / "derive.py"), str(live / "calls.marshal")], folder)
            run([*evalkit, "accept"], folder)

        return self.once(f"{live.stem}.{RELEASE if by_release else 'evalkit'}", make)

    def edited(self, source: Path) -> Path:
        """Make a copy of a project, with an edit that changes every output."""

        def make(folder: Path) -> None:
            copy(source, folder, "calls.marshal")
            with (folder / "config.py").open("a") as file:
                file.write("KEEP = 8\n")
            if source.suffix == ".evalkit":  # the peers' expected.json stays, since it is their baseline
                shutil.copy(
                    self.edited(source.with_suffix(".live")) / "edited.json", folder / "expected.json"
                )
            else:
                shutil.copy(source / "calls.marshal", folder)
                write(folder / "edited.json", run([*peer("replay", "floor"), "--json"], folder).printed)

        return self.once(f"{source.stem}-edited{source.suffix}", make)

    def release(self) -> tuple[str, ...]:
        """Return a Python command in which `evalkit` is that of the earlier commit."""

        def make(folder: Path) -> None:
            archive = subprocess.run(
                ["git", "archive", RELEASE, "evalkit"], cwd=HERE.parent, capture_output=True
            )
            if archive.returncode:
                raise Failed(f"git has no commit {RELEASE}. Run: git fetch --unshallow")
            subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
            run([sys.executable, "-m", "compileall", "-q", "evalkit"], folder)

        return "env", f"PYTHONPATH={self.once(RELEASE, make)}", sys.executable

    def _write_program(self, folder: Path, program: Program, inputs: Sequence[str]) -> None:
        url = self.engines.url
        shutil.copytree(HERE / "app", folder, dirs_exist_ok=True)
        config = {"URL": url, "CLIENT": program.client, "TARGET": program.target, "BELL": str(self.bell)}
        config |= program.config
        write(folder / "config.py", "".join(f"{k} = {v!r}\n" for k, v in (config | {"KEEP": 10}).items()))
        engines = "".join(f'{name} = "{url}/{name}"\n' for name in ENGINES) + program.engines
        settings = f'[suites.s]\ntarget = "{program.target}"\ntimeout = 1800\n[suites.s.engines]\n{engines}'
        write(folder / "evalkit.toml", settings)
        cases = (json.dumps({"id": f"case-{n}", "input": text}) for n, text in enumerate(inputs))
        write(folder / "goldens/s/cases.jsonl", "\n".join(cases))
        for n in range(5):
            write(folder / f"data/note-{n}.txt", words(random.Random(n), 100))

    def goldens(self, count: int) -> Path:
        """Pages with four asserts, of which one page in ten fails."""

        def make(folder: Path) -> None:
            chance, outputs, pages, expected = random.Random(2), {}, {}, {}
            for n in range(count):
                name, output, passes = f"golden-{n}", f"{words(chance, 40)} in {1900 + n % 120}.", n % 10 != 3
                a, b, c = chance.sample(output.split()[:40], 3)
                rules = [f"contains:{a}", f"icontains:{b.upper()}", f"regex:{c}.* in \\d{{4}}"]
                rules.append("not-contains:" + ("I do not know" if passes else a))
                front = f"type: eval\ninput: What is {words(chance, 8)}?\nexpected: {words(chance, 12)}\n"
                front += "asserts:\n" + "".join(f"  - '{rule}'\n" for rule in rules)
                write(
                    folder / f"goldens/s/{name}.md", f"---\n{front}---\n\n## Origin\n\n{words(chance, 40)}\n"
                )
                outputs[name], pages[name] = output, {"asserts": rules}
                expected[name] = "pass" if passes else "fail"
            write(folder / "goldens.json", pages)
            write(folder / "expected.json", expected)
            write(folder / "outputs.json", outputs)
            write(folder / "evalkit.toml", '[suites.s]\noutputs = "outputs.json"\n')
            run([*EVALKIT, "accept"], folder)

        return self.once(f"goldens-{count}.evalkit", make)


def copy(source: Path, folder: Path, *without: str) -> None:
    shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ready", *without))

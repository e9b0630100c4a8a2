"""Makes the seeded projects. Each has one suite, `s`, and what every tool must answer, in expected.json."""

import json
import marshal
import random
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.app.ranking import ENGINES, fuse
from benchmarks.engines import Engines, answer, words
from benchmarks.measure import EVALKIT, HERE, run


def peer(script: str, tool: str) -> tuple[str, ...]:
    return sys.executable, str(HERE / "peers" / f"{script}.py"), tool


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), "utf-8")


def queries(count: int) -> list[str]:
    return [f"query-{n}" for n in range(count)]


class Inputs:
    def __init__(self, root: Path, scale: float) -> None:
        self.root, self.scale = root, scale
        port = root / "port"  # cassettes hold it, so kept inputs need the same one again
        self.engines = Engines(int(port.read_text()) if port.exists() else 0)
        write(port, self.engines.server_port)

    def sized(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def once(self, name: str, make: Callable[[Path], object]) -> Path:
        folder = self.root / name
        if not (folder / "ready").exists():
            print(f"preparing {name}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "ready").touch()
        return folder

    def program(self, folder: Path, target: str, client: str, inputs: Sequence[str]) -> None:
        url = self.engines.url
        shutil.copytree(HERE / "app", folder, dirs_exist_ok=True)
        write(folder / "config.py", f"URL = {url!r}\nCLIENT = {client!r}\nTARGET = {target!r}\nKEEP = 10\n")
        runs = f'target = "pipeline:{target}"'
        if target == "command":
            runs = f"command = {json.dumps([sys.executable, 'pipeline.py'])}"
        engines = "".join(f'{name} = "{url}/{name}"\n' for name in ENGINES)
        write(folder / "evalkit.toml", f"[suites.s]\n{runs}\ntimeout = 1800\n[suites.s.engines]\n{engines}")
        cases = (json.dumps({"id": f"case-{n}", "input": text}) for n, text in enumerate(inputs))
        write(folder / "goldens/s/cases.jsonl", "\n".join(cases))

    def recorded(
        self, name: str, target: str, client: str, inputs: Sequence[str], peers: Sequence[str] = ()
    ) -> Path:
        """Run live with no tool, for the expected outputs, then recorded by each tool itself."""

        def make(folder: Path) -> None:
            self.program(folder, target, client, inputs)
            self.engines.asked.clear()
            write(folder / "expected.json", run([*peer("replay", "live"), "--json"], folder).printed)
            bodies = {self.engines.url + path: answer(path)[1] for path in self.engines.asked}
            (folder / "bodies.marshal").write_bytes(marshal.dumps(bodies))
            for tool in peers:
                run([*peer("replay", tool), "--record"], folder)
            record(folder)

        return self.once(name, make)

    def many(self, count: int) -> Path:
        """As a recorded search suite, but each cassette after the first is written in the first's image."""
        from evalkit.cassette import store, writer

        def make(folder: Path) -> None:
            self.program(folder, "search", "requests", queries(1))
            run([*EVALKIT, "record"], folder)
            first, expected = store.load(folder / "cassettes/s/case-0.yaml"), {}
            self.program(folder, "search", "requests", queries(count))
            for n, query in enumerate(queries(count)):
                paths = {engine: f"/{engine}/search?q={query}" for engine in ENGINES}
                bodies = {engine: answer(path)[1] for engine, path in paths.items()}
                calls = [_like(c, self.engines.url + paths[c.engine], bodies[c.engine]) for c in first.calls]
                write(folder / f"cassettes/s/case-{n}.yaml", writer.dump(first._replace(calls=tuple(calls))))
                expected[f"case-{n}"] = fuse(query, map(json.loads, bodies.values()))
            write(folder / "expected.json", expected)
            run([*EVALKIT, "accept"], folder)

        return self.once(f"many-{count}", make)

    def changed_outputs(self, count: int) -> Path:
        """50 results of 15 fields a case. Since the baseline, one result in 20 has a new score or title."""

        def make(folder: Path) -> None:
            chance, changes = random.Random(1), []
            outputs = {f"case-{n}": [_result(chance, rank) for rank in range(50)] for n in range(count)}
            write(folder / "before.json", outputs)
            cases = (json.dumps({"id": case, "input": case}) for case in outputs)
            write(folder / "goldens/s/cases.jsonl", "\n".join(cases))
            _accept_outputs(folder, outputs)
            every = [(case, result) for case, results in outputs.items() for result in results]
            for case, result in chance.sample(every, len(every) // 20):
                field, new = chance.choice(
                    [("score", round(result["score"] + 1, 4)), ("title", words(chance, 6))]
                )
                changes.append([case, field, result[field], new])
                result[field] = new
            write(folder / "outputs.json", outputs)
            write(folder / "expected.json", sorted(changes, key=str))

        return self.once(f"diff-{count}", make)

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
            _accept_outputs(folder, outputs)

        return self.once(f"goldens-{count}", make)


def record(folder: Path) -> None:
    run([*EVALKIT, "record"], folder)
    run([*EVALKIT, "accept"], folder)


def _accept_outputs(folder: Path, outputs: dict[str, Any]) -> None:
    write(folder / "outputs.json", outputs)
    write(folder / "evalkit.toml", '[suites.s]\noutputs = "outputs.json"\n')
    run([*EVALKIT, "accept"], folder)


def _like(call: Any, url: str, body: bytes) -> Any:
    headers = tuple((k, str(len(body)) if k == "Content-Length" else v) for k, v in call.response.headers)
    response = call.response._replace(headers=headers, body=body)
    return call._replace(request=call.request._replace(url=url), response=response)


def _result(chance: random.Random, rank: int) -> dict[str, Any]:
    return {
        "url": f"https://site{chance.randrange(1000)}.example/{rank}",
        "title": words(chance, 6),
        "snippet": words(chance, 25),
        "score": round(chance.random(), 4),
        "published": f"20{chance.randint(10, 25)}-0{chance.randint(1, 9)}-1{chance.randint(0, 9)}",
        "open": chance.random() < 0.5,
        "tags": words(chance, 3).split(),
        **{name: words(chance, 1) for name in ("engine", "author", "language", "kind")},
        **{name: chance.randrange(10_000) for name in ("length", "views", "links", "citations")},
    }

"""Cases share a process on request, until one of them changes it."""

import json
import re

import pytest

# The guard watches the library functions that the code names, and this code hides the name.
APP = """
    import csv, os, signal, time, random
    from concurrent.futures import ThreadPoolExecutor

    print("import")
    seen = []
    pool = ThreadPoolExecutor(2)
    pool.submit(int).result()

    def run(query):
        print("case", query, os.getpid())
        if query.startswith("writes"):
            seen.append(query)
        if query == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        while query == "hangs":
            pass
        if query.startswith("hidden"):
            vars(csv)["register-dialect".replace("-", "_")](query)
        pool.submit(time.sleep, 0.01).result()
        hidden = len(csv.list_dialects())
        return {"seen": len(seen), "hidden": hidden, "drawn": random.random(), "edit": 0}
"""
SHARED = 'isolation = "shared"\n'


def prepare(project, names, settings="", app=APP):
    project.pipeline(app, [{"id": name, "input": name} for name in names], SHARED + settings)
    project.jobs = 1
    recorded = project.evalkit("record")
    assert all(len(each) == 1 for each in processes(recorded)), "a live run or a proof shared its process"
    return project.evalkit("accept")


def processes(done):
    """The cases that each process ran, in order."""
    by_pid = {}
    for name, pid in re.findall(r"case (\S+) (\d+)", done.stderr):
        by_pid.setdefault(pid, []).append(name)
    return list(by_pid.values())


def test_by_default_no_case_leans_on_what_another_has_left_deep_in_a_library(project):
    project.write("site-packages/word_store.py", "known = set()\n")
    library = """
        def load_words(words):
            import word_store
            word_store.known.update(words)

        def cut(text):
            import word_store
            return [word for word in text.split() if word in word_store.known]

        cut("")
    """
    project.write("site-packages/segmenter.py", library)
    app = """
        import segmenter

        def run(query):
            if query:
                segmenter.load_words(["tea"])
            return segmenter.cut("green tea")
    """
    cases = [{"id": name, "input": name} for name in ("first", "second")]
    project.pipeline(app, cases, 'python_path = [".", "site-packages"]')
    project.evalkit("record")
    project.evalkit("accept")
    project.edit("app.py", "if query:", 'if query == "first":')
    assert [case["verdict"] for case in project.cases("check", status=2).values()] == ["same", "changed"]


def test_cases_share_until_one_writes_and_few_differences_run_twice(project):
    names = ["a", "b", "writes", *"cdefgh"]
    accepted = prepare(project, names)
    assert processes(accepted)[: len(names)] == [[name] for name in names]

    checked = project.evalkit("check", "-j1", "--json")
    assert processes(checked) == [names[:3], names[3:]]
    assert checked.stderr.count("import") == 1, "the idle pool kept the worker from forking"
    (remark,) = json.loads(checked.stdout)["suites"]["s"]["remarks"]
    assert "since case writes changes app.seen." in remark

    project.edit("app.py", '"edit": 0', '"edit": 1')
    checked = project.evalkit("check", "-j1", "--json", status=2)
    assert processes(checked) == [names[:3], names[3:], ["b"], ["writes"], ["d"], ["e"], ["f"]]
    assert checked.stderr.count("import") == 1
    assert project.evalkit("check", "-j3", "--json", status=2).stdout == checked.stdout


@pytest.mark.large
def test_a_crash_or_a_time_out_costs_only_its_own_case(project):
    prepare(project, ["a", "b", "c", "d", "e"], "timeout = 2")
    project.edit("app.py", '== "crashes"', '== "b"')
    project.edit("app.py", '== "hangs"', '== "d"')
    cases = project.cases("check", status=2)
    assert [case["verdict"] for case in cases.values()] == ["same", "error", "same", "error", "same"]
    assert cases["d"]["reasons"][0].startswith("timed out after 2 s")


@pytest.mark.large
def test_accept_finds_state_that_the_guard_cannot_see(project):
    accepted = prepare(project, ["a", "hidden", "b"])
    assert "Case b goes otherwise after another case" in accepted.stdout
    for flags in ([], ["--isolation", "worker"]):
        assert processes(project.evalkit("check", *flags)) == [["a"], ["hidden"], ["b"]]

    project.edit("app.py", 'query.startswith("hidden")', "False")
    project.evalkit("accept")
    assert processes(project.evalkit("check")) == [["a", "hidden", "b"]]


@pytest.mark.large
def test_one_difference_that_is_not_there_alone_has_every_shared_case_run_again(project):
    prepare(project, ["a", "b", "c"])
    project.edit("app.py", 'query.startswith("hidden")', 'query == "a"')
    project.edit("app.py", '"edit": 0', '"edit": int(query == "c" and hidden == 3)')
    project.edit("app.py", '"hidden": hidden', '"hidden": hidden if query == "b" else 3')
    cases = project.cases("check", status=2)
    assert [case["verdict"] for case in cases.values()] == ["same", "same", "changed"]


@pytest.mark.large
@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("import zlib; held = zlib.compressobj()", "app.held holds a native Compress"),
        ("held = [[n] for n in range(300_000)]", "app.held is too large to watch"),
    ],
)
def test_what_cannot_be_watched_is_shared_only_on_request(project, line, why):
    prepare(project, ["a", "b"], app=APP.replace("seen = []", f"seen = []; {line}"))
    checked = project.evalkit("check")
    assert why in checked.stdout
    assert processes(checked) == [["a"], ["b"]]
    assert processes(project.evalkit("check", "--isolation", "worker")) == [["a", "b"]]


@pytest.mark.large
def test_a_worker_that_cannot_fork_is_shared_too(project):
    prepare(
        project, ["a", "writes", "b", "c"], app=APP.replace("seen = []", "seen = []; held = open('app.py')")
    )
    checked = project.evalkit("check")
    assert processes(checked) == [["a", "writes"], ["b", "c"]]
    assert checked.stderr.count("import") == 2


@pytest.mark.large
def test_a_secret_of_one_case_masks_nothing_in_the_next(project):
    app = """
        def run(query):
            value = "Zk3vQ9xT7mB2wL8pR4nY6cHd"
            return {"api_key": value} if query == "a" else {"text": f"see {value}"}
    """
    project.pipeline(app, [{"id": name, "input": name} for name in "ab"])
    project.evalkit("record")
    project.evalkit("accept")
    assert '"process"' not in project.read("goldens/s/baseline.json")


WEB = """
    import contextlib, os
    from fastapi import FastAPI

    @contextlib.asynccontextmanager
    async def lifespan(app):
        app.state.notes = []
        yield
        assert True

    app = FastAPI(lifespan=lifespan)

    @app.get("/ask")
    def ask(q: str):
        print("case", q, os.getpid())
        if q == "writes":
            app.state.notes.append(q)
        return app.state.notes
"""


@pytest.mark.large
def test_an_application_stays_up_between_cases_and_its_shutdown_is_still_checked(project):
    names = ["a", "b", "writes", "c", "d"]
    project.pipeline(WEB, [{"id": name, "input": name} for name in names], 'route = "GET /ask?q={input}"')
    project.edit("evalkit.toml", "app:run", "app:app")
    project.edit("evalkit.toml", "route =", SHARED + "route =")
    project.evalkit("record")
    project.evalkit("accept")
    checked = project.evalkit("check")
    assert processes(checked) == [names[:3], names[3:], ["a"]]
    assert "case writes changes app.app" in checked.stdout

    project.edit("app.py", "assert True", "assert False")
    assert {case["verdict"] for case in project.cases("check", status=2).values()} == {"error"}


@pytest.mark.large
def test_cassettes_of_many_days_share_one_import(project):
    app = APP.replace("seen = []", "seen = []; STARTED = time.time()")
    project.pipeline(app, [{"id": name, "input": name} for name in "abcd"], SHARED)
    for day, name in enumerate("abcd", 1):
        project.evalkit("record", "--case", name)
        path = f"cassettes/s/{name}.yaml"
        head, _, tail = project.read(path).rpartition("recorded: ")
        project.write(
            path, f"{head}recorded: " + re.sub(r"\d{4}-\d\d-\d\d", f"2025-01-0{day}", tail, count=1)
        )
    project.evalkit("accept")
    checked = project.evalkit("check")
    assert checked.stderr.count("import") == 1
    assert processes(checked) == [list("abcd")]


HELD_BY_A_LIBRARY = """
    import atexit, csv, gc, os

    class Tally:
        def __call__(self):
            pass

    atexit.register(Tally())
    {after_import}

    def run(query):
        print("case", query, os.getpid())
        if query == "writes":
            {write}
        return query
"""
FIND_TALLY = "gc.unfreeze(); next(it for it in gc.get_referrers(Tally) if type(it) is Tally).count = 1"


@pytest.mark.parametrize(
    ("after_import", "write"),
    [
        ("", FIND_TALLY),
        ("gc.freeze()", FIND_TALLY),
        ("", "csv.tally = 1"),
        ("", "csv.QUOTE_ALL = 7"),
        ("", "vars(csv).pop('quote-none'.upper().replace('-', '_')); csv.tally = 1"),
    ],
)
def test_a_write_is_seen_where_only_a_library_holds_the_value(project, after_import, write):
    prepare(
        project, ["a", "writes", "b"], app=HELD_BY_A_LIBRARY.format(after_import=after_import, write=write)
    )
    assert processes(project.evalkit("check")) == [["a", "writes"], ["b"]]


CUTTER = """
    import functools, types

    limit = 1
    _client = types.SimpleNamespace(limit=1)

    class Rules:
        table = {"limit": 1}

        @classmethod
        def prefer(cls, new):
            return cls._store(new)

        @classmethod
        def _store(cls, new):
            cls.table["limit"] = new
            return cls

    def swap_limit(new):
        global limit
        old, limit = limit, new
        return old

    def get_client():
        return _client

    @functools.cache
    def get_settings():
        return types.SimpleNamespace(limit=1)

    def cut(text):
        return text[: max(limit, Rules.table["limit"], get_client().limit, get_settings().limit)]
"""


@pytest.mark.parametrize(
    "write", ["swap_limit(3)", "Rules.prefer(3)", "get_client().limit = 3", "get_settings().limit = 3"]
)
def test_what_a_library_keeps_behind_a_function_that_the_code_names_is_watched(project, write):
    project.write("site-packages/cutter.py", CUTTER)
    app = f"""
        import cutter, os

        def run(query):
            print("case", query, os.getpid())
            if query:
                cutter.{write}
            return cutter.cut(query)
    """
    prepare(project, ["first", "second"], 'python_path = [".", "site-packages"]', app=app)
    project.edit("app.py", "if query:", 'if query == "first":')
    cases = project.cases("check", status=2)
    assert [case["verdict"] for case in cases.values()] == ["same", "changed"]


def test_only_a_setter_that_a_case_calls_for_its_effect_ends_the_process(project):
    project.write("site-packages/sums.py", "def add_up(a, b):\n    return a + b\n")
    app = """
        import os, sums, yaml

        def set_up():
            yaml.add_constructor("!note", print)

        set_up()

        def run(query):
            print("case", query, os.getpid())
            if query == "sets":
                set_up()
            return sums.add_up(query, "!")
    """
    prepare(project, ["a", "b", "sets", "c"], 'python_path = [".", "site-packages"]', app=app)
    checked = project.evalkit("check")
    assert processes(checked) == [["a", "b", "sets"], ["c"]]
    assert "since case sets calls yaml.add_constructor." in checked.stdout


def test_large_cassettes_do_not_pile_up_in_a_shared_process(project):
    app = """
        import gc, os

        def page(query):
            return query * 600_000

        def run(query):
            print("case", query, os.getpid())
            print("sessions", sum(type(each).__name__ == "Player" for each in gc.get_objects()))
            return len(page(query))
        """
    prepare(project, "abcdef", '[suites.s.functions]\n"app.page" = {}\n', app)
    done = project.evalkit("check")
    assert processes(done) == [list("abcdef")]
    assert max(map(int, re.findall(r"sessions (\d+)", done.stderr))) <= 2

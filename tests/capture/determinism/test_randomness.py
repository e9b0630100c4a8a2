"""Random numbers and ids are the same live and at replay, whichever thread comes first."""

import random
import uuid
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support.project import Project
from support.server import Server

PROGRAM = (Path(__file__).with_name("programs") / "draws.py").read_text("utf-8")
NAMES = [
    *("metasearch", "bare_threads", "copied_contexts", "tasks", "two_tasks", "seeded", "seeded_and_racing"),
    *("beside_clients_and_functions", "restored_state", "ids", "ids_in_order"),
]


def outputs(project, **options):
    return {name: case["output"] for name, case in project.cases("replay", **options).items()}


def seeded_with(seed, count):
    generator = random.Random(seed)
    return [generator.random() for _ in range(count)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """`record` passes only if each replay gave what its live run did."""
    project = Project(tmp_path_factory.mktemp("draws"))
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in NAMES], 'functions."app.model" = {}')
    with Server({"/": lambda request: request.headers["Sec-Ch-Ua"]}) as server:
        env = {"URL": server.url}
        project.evalkit("record", "-j1", env=env)
    return SimpleNamespace(
        outputs=outputs(project, env=env), with_more_draws=outputs(project, env=env | {"DRAW_MORE": "1"})
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.large
def test_replays_agree_though_another_task_draws_more(recorded, name):
    assert recorded.outputs[name] == recorded.with_more_draws[name]


@pytest.mark.parametrize("name", ["bare_threads", "copied_contexts", "tasks", "two_tasks"])
@pytest.mark.large
def test_no_two_tasks_draw_the_same(recorded, name):
    values = [value for values in recorded.outputs[name] for value in values]
    assert len(set(values)) == len(values)


def test_a_seed_gives_what_it_gives_without_evalkit(recorded):
    in_a_thread, in_main, in_a_task = seeded_with(42, 3)
    assert recorded.outputs["seeded"] == [in_main, in_a_thread, in_a_task, *np.random.RandomState(42).rand(2)]
    assert set(recorded.outputs["seeded_and_racing"]) == set(seeded_with(42, 12))


def test_clients_and_recorded_functions_do_not_shift_a_seeded_sequence(recorded):
    assert recorded.outputs["beside_clients_and_functions"][1] == seeded_with(42, 1)[0]


def test_a_state_can_be_restored_and_a_function_pickled(recorded):
    is_restored, _, is_pickled_by_name = recorded.outputs["restored_state"]
    assert is_restored and is_pickled_by_name


def test_ids_are_unique_and_of_their_version(recorded):
    ids = recorded.outputs["ids"]
    assert len(set(ids)) == len(ids)
    assert [uuid.UUID(text).version for text in ids[:6]] == [1, 7, 1, 4, 6, 7]


def test_ids_tell_the_time_and_keep_what_the_caller_chose(recorded):
    assert recorded.outputs["ids_in_order"] == [True, True, 5]


def test_a_seed_of_the_import_holds_in_every_case(project):
    code = "import random\nrandom.seed(42)\nFIRST = random.random()\nrun = lambda _: [FIRST, random.random()]"
    project.pipeline(code, [{"input": "a"}, {"input": "b"}])
    project.evalkit("record", "-j1")
    assert outputs(project) == dict.fromkeys("ab", seeded_with(42, 2))


def test_a_seeded_draw_that_changed_code_makes_later_gets_the_later_number(project):
    project.pipeline("""
        import os, random, time
        from concurrent.futures import ThreadPoolExecutor
        def run(_):
            def draw(pause):
                return time.sleep(pause) or random.random()
            random.seed(42)
            with ThreadPoolExecutor(2) as pool:
                return list(pool.map(draw, [0.0, 0.5]))
    """)
    project.evalkit("record")
    project.edit("app.py", "0.0", "0.51")
    assert outputs(project)["one"] == seeded_with(42, 2)[::-1]


def test_format_1_keeps_its_one_sequence(project, cassette):
    project.pipeline("""
        import random, uuid
        from concurrent.futures import ThreadPoolExecutor
        def run(_):
            return [random.random(), ThreadPoolExecutor().submit(random.random).result(), uuid.uuid4().hex]
    """)
    cassette("one", seed=7, version=1)
    first_id = uuid.UUID(int=random.Random("7 ").getrandbits(128), version=4)
    assert outputs(project)["one"] == [*seeded_with(7, 2), first_id.hex]


def test_a_task_keeps_its_draws_when_its_function_is_renamed(project):
    project.pipeline("""
        import random, uuid
        from concurrent.futures import ThreadPoolExecutor
        def first(_): return [random.random(), uuid.uuid4().hex]
        def second(_): return random.random()
        def run(query):
            with ThreadPoolExecutor(2) as pool:
                return [*pool.map(first, "ab"), *pool.map(second, "ab")]
    """)
    project.evalkit("record")
    project.evalkit("accept")
    project.write("app.py", project.read("app.py").replace("first", "renamed"))
    project.evalkit("check")

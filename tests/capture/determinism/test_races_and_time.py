"""`record` exits 0 only if each replay equals its live run, so every scenario here is checked against that."""

import itertools
import json
import re
from types import SimpleNamespace

import pytest
from support.project import Project
from support.scenarios import answer, write_scenarios
from support.server import Server

pytestmark = pytest.mark.xdist_group("races")

PROGRAM = """
import asyncio, datetime, os, queue, random, signal, threading, time, uuid
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, as_completed, wait
from time import perf_counter
import httpx, requests

URL = os.environ["URL"]
LIVE = time.sleep.__module__ == "time"  # lets a scenario stand for slow computing without doing any
YEAR = datetime.date.today().year
ENGINES = list("abcdef")
DEADLINE = 1.0
CLIENT_TIMEOUT = 0.3
PATIENT_TIMEOUT = 20
BACK_OFF = 0.01
DELAY = 0

def get(name, wait=0, timeout=30):
    return requests.get(URL, params={"name": name, "wait": wait}, timeout=timeout).json()["name"]

async def aget(name, wait=0):
    async with httpx.AsyncClient(verify=False, timeout=60) as client:
        return (await client.get(URL, params={"name": name, "wait": wait})).json()["name"]

def finishing_order():
    with ThreadPoolExecutor(6) as pool:
        return [future.result() for future in as_completed([pool.submit(get, name) for name in ENGINES])]

def first_wins():
    pool = ThreadPoolExecutor(6)
    done, _ = wait([pool.submit(get, name) for name in ENGINES], return_when=FIRST_COMPLETED)
    return [future.result() for future in done]

def small_pool_stops_early():
    pool, found = ThreadPoolExecutor(2), []
    for future in as_completed({pool.submit(get, name, 0.02) for name in "uvwxyz"}):
        found.append(future.result())
        if len(found) == 3:
            pool.shutdown(wait=False, cancel_futures=True)
            return found

def cancels_the_queue_and_waits():
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(get, name) for name in ENGINES * 2]
        first = next(as_completed(futures)).result()
        return first, [future.cancel() for future in futures]

def leaves_a_slow_starter_behind():
    def slow_starter():
        if LIVE:
            os.system("sleep 20")
        return get("unsent")
    pool = ThreadPoolExecutor()
    return next(as_completed([pool.submit(slow_starter), pool.submit(get, "a")])).result()

def dropped_at_the_deadline():
    pool = ThreadPoolExecutor()
    futures = [pool.submit(get, "fast"), pool.submit(get, "hung", 30)]
    return [future.result() for future in wait(futures, timeout=DEADLINE).done if not future.exception()]

def late_because_of_computing():
    deadline, found = time.monotonic() + 0.6, []
    if LIVE:
        os.system("sleep 0.4")
    with ThreadPoolExecutor() as pool:
        future = pool.submit(get, "late", 0.4)
        try:
            return future.result(timeout=deadline - time.monotonic())
        except TimeoutError:
            return "too late"

def bare_threads():
    found = queue.Queue()
    for name, pause in zip("abc", (0.6, 0, 0.3)):
        threading.Thread(target=lambda *args: found.put(get(*args)), args=(name, pause)).start()
    return [found.get(timeout=20) for _ in range(3)]

def polling_for_a_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(get("a", 0.1)))
    thread.start()
    deadline = time.time() + 20
    while thread.is_alive() and time.time() < deadline:
        time.sleep(0.01)
    return found

def sleeping_under_a_lock():
    lock = threading.Lock()
    def limited(name):
        with lock:
            time.sleep(BACK_OFF)
        return get(name)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(limited, "abc"))

def thirty_two_posts():
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(lambda n: requests.post(URL, data=str(n)).json()["body"], range(32)))

def samples_of_one_prompt():
    def sample(n):
        LIVE and time.sleep(0.3 - n / 10)
        return requests.get(URL + "/next").json()
    with ThreadPoolExecutor() as pool:
        return list(pool.map(sample, range(3)))

def quickest():
    def ask(name, wait):
        time.sleep(DELAY if name == "quick" else 0)
        return get(name, wait)
    with ThreadPoolExecutor() as pool:
        return next(as_completed([pool.submit(ask, "quick", 0), pool.submit(ask, "slow", 0.3)])).result()

async def async_order():
    return [await next_one for next_one in asyncio.as_completed([aget(name) for name in ENGINES])]

async def async_first_wins():
    done, pending = await asyncio.wait([asyncio.create_task(aget(name)) for name in ENGINES], return_when="FIRST_COMPLETED")
    for task in pending:
        task.cancel()
    return [task.result() for task in done]

async def async_deadline():
    calls = asyncio.wait_for(aget("fast"), 20), asyncio.wait_for(aget("hung", 30), DEADLINE), asyncio.to_thread(get, "thread")
    return [str(each) for each in await asyncio.gather(*calls, return_exceptions=True)]

def timeout_then_retry():
    for attempt in range(2):
        try:
            return attempt, requests.get(URL + "/slow-once", timeout=CLIENT_TIMEOUT if not attempt else 20).text
        except requests.Timeout:
            time.sleep(BACK_OFF)

def slow_answer():
    try:
        return get("slow", 0.3, PATIENT_TIMEOUT)
    except requests.Timeout:
        return "timed out"

def alarms():
    def ring(*_):
        raise KeyError
    signal.signal(signal.SIGALRM, ring)
    found = []
    for name, wait, limit in ("hung", 30, 0.5), ("slow", 0.3, PATIENT_TIMEOUT):
        signal.setitimer(signal.ITIMER_REAL, limit)
        try:
            found.append(get(name, wait))
        except KeyError:
            found.append("rang")
        signal.alarm(0)
    return found

def telling_the_time():
    started = perf_counter()
    response = requests.get(URL, params={"wait": 0.05})
    empty = time.monotonic()
    return {
        "elapsed": perf_counter() - started, "coarse": f"took {perf_counter() - started:.2f} s",
        "client": response.elapsed.total_seconds(), "rate": 1 / (time.monotonic() - empty or 1) > 0,
        "now": datetime.datetime.now().isoformat(), "epoch": time.time(), "year": YEAR,
    }

def deadline_loops():
    end = time.monotonic() + BACK_OFF
    while time.monotonic() < end:
        pass
    return threading.Event().wait(BACK_OFF)

def chance():
    key = str(uuid.uuid4())
    requests.post(URL, headers={"Idempotency-Key": key})
    with ThreadPoolExecutor() as pool:
        return [key, random.random(), *pool.map(lambda _: uuid.uuid4().hex, range(4))]

def outlived():
    threading.Thread(target=lambda: (time.sleep(5), get("ghost"))).start()
    return get("a")
"""
NAMES = re.findall(r"^(?:async )?def (\w+)\(\)", PROGRAM, re.MULTILINE)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("races"))
    write_scenarios(project, PROGRAM, NAMES, "timeout = 30\nengine_concurrency = 200")
    pauses, numbers = iter([30]), itertools.count(1)
    with Server(
        {
            "/": answer,
            "/next": lambda _: next(numbers),
            "/slow-once": lambda request: request.wait(next(pauses, 0)) or "ok",
        }
    ) as server:
        env = {"URL": server.url}
        project.evalkit("record", "-j4", env=env)
        first_key = project.cases("replay", "--case=chance", env=env)["chance"]["output"][0]
        project.evalkit("record", "--case=chance", env=env)
    project.evalkit("accept", env=env)

    def after(*edits):
        code = project.read("app.py")
        for old, new in edits:
            project.edit("app.py", old, new)
        try:
            return project.cases("replay", env=env)
        finally:
            project.write("app.py", code)

    return SimpleNamespace(
        project=project, env=env, server=server, after=after, first_key=first_key, cases=after()
    )


def test_every_replay_is_the_same(recorded):
    assert {case["verdict"] for case in recorded.cases.values()} == {"same"}
    recorded.project.evalkit("check", "-j5", env=recorded.env)


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("dropped_at_the_deadline", ["fast"]),
        ("late_because_of_computing", "too late"),
        ("bare_threads", ["b", "c", "a"]),
        ("polling_for_a_thread", ["a"]),
        ("thirty_two_posts", [str(n) for n in range(32)]),
        ("async_deadline", ["fast", "", "thread"]),
        ("timeout_then_retry", [1, "ok"]),
        ("slow_answer", "slow"),
        ("alarms", ["rang", "slow"]),
    ],
)
def test_outputs(recorded, name, output):
    assert recorded.cases[name]["output"] == output


def test_a_thread_that_outlives_its_case_calls_no_one(recorded):
    assert not [request for request in recorded.server.requests if request.query.get("name") == "ghost"]


def test_two_recordings_never_share_an_idempotency_key(recorded):
    keys = [
        request.headers["Idempotency-Key"]
        for request in recorded.server.requests
        if "Idempotency-Key" in request.headers
    ]
    assert keys == [recorded.first_key, recorded.cases["chance"]["output"][0]]
    assert keys[0] != keys[1]


def test_the_date_is_the_recordings(recorded):
    name = "cassettes/s/telling_the_time.yaml"
    text = recorded.project.read(name)
    recorded.project.write(name, re.sub(r'recorded: "\d{4}-\d\d-\d\d', 'recorded: "2019-03-04', text))
    output = recorded.project.cases("replay", "--case=telling_the_time", env=recorded.env)[
        "telling_the_time"
    ]["output"]
    recorded.project.write(name, text)
    assert (output["year"], output["now"][:10]) == (2019, "2019-03-04")
    assert output["elapsed"] >= 0.05


def test_changed_code(recorded):
    cases = recorded.after(
        ("BACK_OFF = 0.01", "BACK_OFF = 600"),  # far past the case's limit, were it real
        ('list("abcdef")', 'list("fedcba")'),
        ("DELAY = 0", "DELAY = 0.9"),
        ("DEADLINE = 1.0", "DEADLINE = 3.0"),
        ("CLIENT_TIMEOUT = 0.3", "CLIENT_TIMEOUT = 0.4"),
        ("PATIENT_TIMEOUT = 20", "PATIENT_TIMEOUT = 0.1"),
    )
    verdicts = {name: case["verdict"] for name, case in cases.items()}
    for name in ("deadline_loops", "sleeping_under_a_lock", "finishing_order", "first_wins", "async_order"):
        assert verdicts[name] == "same", name
    for name in ("dropped_at_the_deadline", "async_deadline", "timeout_then_retry"):
        assert verdicts[name] == "stale", name
        assert "now waits longer" in json.dumps(cases[name])
    assert cases["slow_answer"]["output"] == "timed out"
    assert cases["alarms"]["output"] == ["rang", "rang"]
    assert cases["quickest"]["output"] == "slow"
    assert "error" not in verdicts.values()


def test_a_recorded_winner_that_now_waits_for_the_caller_does_not_hang(recorded):
    old = "return [future.result() for future in as_completed([pool.submit(get, name) for name in ENGINES])]"
    winner = recorded.cases["finishing_order"]["output"][0]
    new = f"""go = threading.Event()
        futures = [pool.submit(lambda name: get(name) if name != {winner!r} else go.wait() and get(name), name) for name in ENGINES]
        return [(future.result(), go.set())[0] for future in as_completed(futures)]"""
    output = recorded.after((old, new))["finishing_order"]["output"]
    assert output[0] != winner
    assert sorted(output) == list("abcdef")

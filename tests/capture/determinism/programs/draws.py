"""Each case's input names a function here, which draws random numbers or makes ids."""

import asyncio
import os
import pickle
import random
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from random import choice

import numpy as np
import requests
import uuid_utils
from urllib3.util import Retry
from uuid_utils.compat import uuid7

PROFILES = [f"browser {number}" for number in range(1000)]


def run(name):
    return globals()[name]()


def dawdle():
    """Wait for a time that no two runs agree on, so that threads come in any order."""
    time.sleep(os.urandom(1)[0] / 20_000)


def search(engine):
    dawdle()
    return requests.get(os.environ["URL"], {"engine": engine}, headers={"Sec-Ch-Ua": choice(PROFILES)}).text


def draw(*_):
    dawdle()
    return [random.random(), random.gauss(0, 1), float(np.random.rand()), uuid.uuid4().hex]


def metasearch():
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(search, range(6)))


def bare_threads():
    found = {}
    threads = [threading.Thread(target=lambda n=n: found.update({n: draw()})) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [found[n] for n in range(4)]


def copied_contexts():
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(copy_context().run, draw) for _ in range(4)]
    return [future.result() for future in futures]


def tasks():
    async def later():
        await asyncio.sleep(os.urandom(1)[0] / 20_000)
        return [random.random()]

    async def main():
        in_contexts = [asyncio.create_task(later(), context=copy_context()) for _ in range(3)]
        in_threads = [asyncio.to_thread(draw) for _ in range(3)]
        return await asyncio.gather(later(), later(), *in_contexts, *in_threads)

    return asyncio.run(main())


def two_tasks():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: random.random() if os.environ.get("DRAW_MORE") else None)
        return [pool.submit(draw).result(), draw()]


def seeded():
    async def in_a_task():
        return random.random()

    random.seed(42)
    np.random.seed(42)
    with ThreadPoolExecutor(1) as pool:
        in_a_thread = pool.submit(random.random).result()
    return [random.random(), in_a_thread, asyncio.run(in_a_task()), np.random.rand(), np.random.sample()]


def seeded_and_racing():
    def compute_and_draw(_):
        sum(range(os.urandom(1)[0] * 2000))
        return [random.random(), np.random.rand(), random.random()][::2]

    random.seed(42)
    with ThreadPoolExecutor(6) as pool:
        return [value for values in pool.map(compute_and_draw, range(6)) for value in values]


def jitter():
    retry = Retry(backoff_factor=1, backoff_jitter=1).increment().increment()
    for _ in range(os.urandom(1)[0]):
        retry.get_backoff_time()


def model():
    random.seed(1)
    return random.random() + np.random.rand()


def beside_clients_and_functions():
    jitter()
    model()
    unseeded = draw()
    random.seed(42)
    jitter()
    model()
    return [unseeded, random.random()]


def restored_state():
    state = random.getstate()
    first = random.random()
    random.seed(1)
    random.setstate(state)
    again = random.random()
    random.seed()
    return [first == again, random.random(), pickle.loads(pickle.dumps(choice)) is choice]


def make_ids(*_):
    dawdle()
    makers = [uuid.uuid1, uuid7, uuid_utils.uuid1, uuid_utils.uuid4, uuid_utils.uuid6, uuid_utils.uuid7]
    makers += [getattr(uuid, name) for name in ("uuid6", "uuid7") if hasattr(uuid, name)]
    return [str(make()) for make in makers]


def ids():
    with ThreadPoolExecutor(4) as pool:
        return [made for some in pool.map(make_ids, range(4)) for made in some]


def ids_in_order():
    made = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            made += [uuid7() for _ in range(3 if os.environ.get("DRAW_MORE") else 2)]
            made.append(pool.submit(uuid7).result())
    node = uuid.uuid1(node=5).node
    return [made == sorted(set(made)), abs((made[0].int >> 80) / 1000 - time.time()) < 600, node]

"""Replays cases on a Dask cluster: each task unpacks the project, and runs a batch on the local executor."""

import logging
import pickle
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from tqdm import tqdm

from evalkit import __version__
from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.remote.bundle import Bundle, SecretScan, pack
from evalkit.runner.replay import replayed_runs

PATIENCE = 60.0  # seconds for which the cluster may have no worker
_BATCHES_A_THREAD = 3  # each imports the target anew, but a lost or a slow one costs less
_MOST_CASES = 250
_MOST_BYTES = 32 * 2**20


def cluster_runs(
    suite: Suite, cases: Sequence[Case], execution: Execution, fault: tuple[str, Fault] | None
) -> Iterator[Run]:
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port, normalize_address
    except ImportError:
        raise EvalkitError("--scheduler needs Dask. Run: pip install 'evalkit-replay[dask]'") from None
    address = execution.scheduler or ""
    try:  # given none, Dask would start a cluster; given a bad one, it would wait for a minute
        get_address_host_port(normalize_address(address))
    except (NotImplementedError, ValueError):
        raise EvalkitError(f"--scheduler takes an address such as tcp://HOST:8786, not {address!r}") from None
    logging.getLogger("distributed.client").setLevel(
        logging.CRITICAL
    )  # it logs a traceback of what it raises
    customs = SecretScan(suite)
    parcel = pickle.dumps(pack(suite, customs))
    try:
        with distributed.Client(address, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            runs = _gather(client, parcel, suite, cases, customs, (execution.isolation, fault))
            hidden = None if execution.progress else True  # None: shown on a terminal only
            yield from tqdm(runs, "replaying", len(cases), leave=False, disable=hidden, delay=1)
    except EvalkitError:
        raise
    except Exception as error:  # whatever a worker, the scheduler or the network raised
        raise EvalkitError(
            f"the cluster at {address} failed: {type(error).__name__}: {error}\n"
            f"See that it is up, and that its scheduler and workers have evalkit {__version__}."
        ) from None


def _gather(
    client: Any, parcel: bytes, suite: Suite, cases: Sequence[Case], customs: SecretScan, how: object
) -> Iterator[Run]:
    import dask.config

    threads = _await_workers(client)
    size = min(-(-len(cases) // (threads * _BATCHES_A_THREAD)), _MOST_CASES)
    batches = _batches(suite, cases, size, customs)
    running, finished = set[Any](), SimpleQueue[Any]()
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        # A task and not scattered data, so that the scheduler can make it again when a worker is lost.
        project = client.submit(bytes, parcel, pure=False)
        while True:
            for batch in islice(batches, max(2 * threads - len(running), 0)):  # not all cassettes at once
                future = client.submit(
                    run_batch, __version__, project, pickle.dumps((*batch, how)), pure=False
                )
                running.add(future)
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                running.remove(future := finished.get(timeout=2))
            except Empty:
                threads = _await_workers(client)
                continue
            if isinstance(result := future.result(), str):
                raise EvalkitError(result)
            yield from pickle.loads(result)


def _await_workers(client: Any) -> int:
    """How many tasks the cluster runs at once."""
    deadline = time.monotonic() + PATIENCE
    while not (threads := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise EvalkitError(f"the cluster has had no worker for {PATIENCE:g} s. Run: dask worker ADDRESS")
        time.sleep(0.2)
    return int(threads)


def _batches(
    suite: Suite, cases: Sequence[Case], size: int, customs: SecretScan
) -> Iterator[tuple[list[Case], dict[str, bytes]]]:
    """Cases, with nothing but their inputs, and their cassettes by file name."""
    batch: list[Case] = []
    cassettes: dict[str, bytes] = {}
    for case in cases:
        customs.clear(repr(case.input), f"the input of {case.id}")
        batch.append(Case(case.id, case.input))
        if (path := store.cassette_path(suite, case.id)).exists():
            cassettes[path.name] = customs.read(path)
        if case is cases[-1] or len(batch) == size or sum(map(len, cassettes.values())) > _MOST_BYTES:
            yield batch, cassettes
            batch, cassettes = [], {}


def run_batch(version: str, packed: bytes, job: bytes) -> bytes | str:
    """On a worker: the runs, or why there are none. Keep this signature, so that any version can refuse."""
    if version != __version__:
        return f"a worker of the cluster has evalkit {__version__}, not {version}. Install it there."
    parcel: Bundle = pickle.loads(packed)
    cases, cassettes, (isolation, fault) = pickle.loads(job)
    home = parcel.suite
    with tempfile.TemporaryDirectory(
        prefix="evalkit-", dir=_scratch(), ignore_cleanup_errors=True
    ) as scratch:
        root, folder = (
            Path(scratch, "project", home.root.name).resolve(),
            Path(scratch, "cassettes").resolve(),
        )

        def as_at_home(text: str) -> str:
            return text.replace(str(root), str(home.root)).replace(str(folder), str(home.cassettes))

        try:
            suite = parcel.unpack(root, folder)
            folder.mkdir()
            for name, data in cassettes.items():
                (folder / name).write_bytes(data)
            runs = list(replayed_runs(suite, cases, Execution(jobs=1, isolation=isolation), fault))
        except EvalkitError as error:
            return as_at_home(str(error))
    return pickle.dumps([run._replace(error=as_at_home(run.error)) if run.error else run for run in runs])


def _scratch() -> str:
    """Dask clears this folder even after its worker was killed."""
    from distributed import get_worker

    return str(get_worker().local_directory)

"""Replays cases on a Dask cluster. Each task unpacks the project, and replays a batch of cases in it."""

import logging
import math
import pickle
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from tqdm import tqdm

from evalkit import __version__
from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.model import Case, Execution, Fault, Run, Suite
from evalkit.remote.bundle import Bundle, pack, unpack
from evalkit.remote.secret_scan import SecretScan
from evalkit.runner import pool
from evalkit.runner.replay import replay_once
from evalkit.runner.second_look import Attempt, Differs, settled_runs

_WORKER_WAIT_SECONDS = 60.0  # how long the cluster may have no worker
_WORKER_POLL_SECONDS = 0.2
_RESULT_WAIT_SECONDS = 2  # after this long with no result, see that the cluster still has a worker

_BATCHES_PER_THREAD = 3  # each batch imports the target again, but a lost or a slow one costs less
_SUBMITTED_PER_THREAD = 2  # batches; so that the cassettes are not all in memory at once
_MAX_BATCH_CASES = 250
_MAX_BATCH_BYTES = 32 * 2**20


def cluster_runs(
    suite: Suite,
    cases: Sequence[Case],
    execution: Execution,
    fault: tuple[str, Fault] | None,
    differs: Differs | None = None,
) -> Generator[Run, None, None]:
    """Replay the cases on the cluster at `execution.scheduler`, and yield each run as it comes back."""
    try:
        import distributed
    except ImportError:
        raise EvalkitError("--scheduler needs Dask. Run: pip install 'evalkit-replay[dask]'") from None
    address = execution.scheduler or ""
    _check_address(address)
    # The client logs a traceback of each error that it raises.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)

    # Each of the cluster's threads has one core. Cases that mostly wait share it, unless `jobs` is given.
    on_one_core = Execution(jobs=1 if execution.jobs else None, isolation=execution.isolation)
    scan = SecretScan(suite)
    pickled_bundle = pickle.dumps(pack(suite, scan))
    try:
        with distributed.Client(address, set_as_default=False) as client:  # type: ignore[no-untyped-call]

            def replay(chosen: Sequence[Case]) -> Iterator[Attempt]:
                threads = _wait_for_workers(client)
                batches = _batches(suite, chosen, _batch_size(len(chosen), threads), scan)
                options = (on_one_core, fault)
                jobs = (pickle.dumps((batch, cassettes, options)) for batch, cassettes in batches)
                return _run_jobs(client, pickled_bundle, jobs, threads)

            def run_alone(case_id: str) -> Attempt:
                (attempt,) = replay([case for case in cases if case.id == case_id])
                return attempt

            runs = settled_runs(replay(cases), run_alone, differs)
            disable = None if execution.progress else True  # None: the bar is shown on a terminal only
            yield from tqdm(runs, desc="replaying", total=len(cases), leave=False, disable=disable, delay=1)
    except EvalkitError:
        raise
    except Exception as error:  # whatever a worker, the scheduler or the network raised
        raise EvalkitError(
            f"the cluster at {address} failed: {type(error).__name__}: {error}\n"
            f"Check that it is running, and that its scheduler and workers have evalkit {__version__}."
        ) from None


def _check_address(address: str) -> None:
    """Refuse a bad address early. Given none, Dask starts a cluster; given a bad one, it waits a minute."""
    from distributed.comm.addressing import get_address_host_port, normalize_address

    try:
        get_address_host_port(normalize_address(address))
    except (NotImplementedError, ValueError):
        raise EvalkitError(f"--scheduler takes an address such as tcp://HOST:8786, not {address!r}") from None


def _wait_for_workers(client: Any) -> int:
    """Wait until the cluster has a worker, and return how many tasks it can run at once."""
    deadline = time.monotonic() + _WORKER_WAIT_SECONDS
    while True:
        threads = sum(client.nthreads().values())
        if threads:
            return int(threads)
        if time.monotonic() > deadline:
            raise EvalkitError(
                f"the cluster has had no worker for {_WORKER_WAIT_SECONDS:g} s. Run: dask worker ADDRESS"
            )
        time.sleep(_WORKER_POLL_SECONDS)


def _batch_size(case_count: int, threads: int) -> int:
    batch_count = threads * _BATCHES_PER_THREAD
    return min(math.ceil(case_count / batch_count), _MAX_BATCH_CASES)


def _batches(
    suite: Suite, cases: Sequence[Case], size: int, scan: SecretScan
) -> Iterator[tuple[list[Case], dict[str, bytes]]]:
    """Yield batches of cases, with nothing but their inputs, and their cassettes by file name."""
    batch: list[Case] = []
    cassettes: dict[str, bytes] = {}
    imports: dict[str, bytes] = {}  # the files of calls that cassettes share, which do not count for the size
    read_import = cache(scan.read_checked)
    for case in cases:
        scan.require_no_secret(repr(case.input), f"the input of {case.id}")
        batch.append(Case(case.id, case.input))
        path = store.cassette_path(suite, case.id)
        if path.exists():
            cassettes[path.name] = scan.read_checked(path)
            import_file = store.import_file_of(path)
            if import_file and import_file.exists():
                imports[import_file.name] = read_import(import_file)
        if len(batch) == size or sum(map(len, cassettes.values())) > _MAX_BATCH_BYTES:
            yield batch, cassettes | imports
            batch, cassettes, imports = [], {}, {}
    if batch:
        yield batch, cassettes | imports


def _run_jobs(client: Any, pickled_bundle: bytes, jobs: Iterator[bytes], threads: int) -> Iterator[Attempt]:
    """Submit the jobs a few at a time, and yield their attempts as they finish."""
    import dask.config

    running: set[Any] = set()
    finished: SimpleQueue[Any] = SimpleQueue()
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        # A task and not scattered data, so that the scheduler can make it again when a worker is lost.
        bundle_future = client.submit(bytes, pickled_bundle, pure=False)
        while True:
            free_slots = max(_SUBMITTED_PER_THREAD * threads - len(running), 0)
            for job in islice(jobs, free_slots):
                future = client.submit(run_batch, __version__, bundle_future, job, pure=False)
                running.add(future)
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_RESULT_WAIT_SECONDS)
            except Empty:
                threads = _wait_for_workers(client)
                continue
            running.remove(future)
            result = future.result()
            if isinstance(result, str):
                raise EvalkitError(result)
            attempts = pickle.loads(result)
            if isinstance(attempts, EvalkitError):
                raise attempts
            yield from attempts


def run_batch(version: str, pickled_bundle: bytes, job: bytes) -> bytes | str:
    """Replay one batch on a worker. Return its attempts or its error, pickled, or else why it refuses.

    Keep this signature, so that a worker with any other version of evalkit can refuse.
    """
    if version != __version__:
        return f"a worker of the cluster has evalkit {__version__}, not {version}. Install {version} there."
    bundle: Bundle = pickle.loads(pickled_bundle)
    cases, cassettes, (execution, fault) = pickle.loads(job)
    original = bundle.suite
    with _scratch_folder() as scratch:
        root = Path(scratch, "project", original.root.name).resolve()
        cassette_folder = Path(scratch, "cassettes").resolve()

        def with_original_paths(message: str) -> str:
            message = message.replace(str(root), str(original.root))
            return message.replace(str(cassette_folder), str(original.cassettes))

        try:
            suite = unpack(bundle, root, cassette_folder)
            cassette_folder.mkdir()
            for name, data in cassettes.items():
                (cassette_folder / name).write_bytes(data)
            with pool.lent(suite) as workers:
                attempts = list(replay_once(workers, suite, cases, execution, fault, cores=1))
        except EvalkitError as error:
            error.args = (with_original_paths(str(error)),)
            return pickle.dumps(error)

    for index, attempt in enumerate(attempts):
        if attempt.run.error:
            run = attempt.run._replace(error=with_original_paths(attempt.run.error))
            attempts[index] = attempt._replace(run=run)
    return pickle.dumps(attempts)


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Make a temporary folder in the worker's own, which Dask clears even after the worker was killed."""
    from distributed import get_worker

    parent = str(get_worker().local_directory)
    return tempfile.TemporaryDirectory(prefix="evalkit-", dir=parent, ignore_cleanup_errors=True)

"""Runs two Dask workers on loopback until stdin closes. Prints the address, and the workers' process ids."""

import sys

from distributed import LocalCluster

if __name__ == "__main__":
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        scheduler_kwargs={"dashboard": False},
        dashboard_address=None,
        worker_dashboard_address=None,
    ) as cluster:
        process_ids = [nanny.pid for nanny in cluster.workers.values()]
        print(cluster.scheduler_address, *process_ids, flush=True)
        sys.stdin.read()

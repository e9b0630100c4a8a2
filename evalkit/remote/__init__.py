"""Runs a suite on other machines: in shards, or on a Dask cluster."""

"""All that runs inside a worker process."""

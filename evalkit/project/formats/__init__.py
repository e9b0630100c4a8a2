"""One reader for each kind of file that holds cases, labels or outputs."""

"""The operations, one module each. The command line and the pytest plugin only call these."""

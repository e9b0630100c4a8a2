"""The operations, one module each. The command line and the pytest plugin are thin fronts on them."""

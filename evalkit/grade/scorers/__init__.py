"""A suite's `scorers`: the user's own functions, each of which gives a metric."""

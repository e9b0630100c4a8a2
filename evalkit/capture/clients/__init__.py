"""One adapter for each family of HTTP clients."""

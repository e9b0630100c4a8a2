"""A small metasearch over three engines."""

"""Starts PostgreSQL and Redis on loopback, for the hybrid search and for the tests."""

"""Runs cases, each in a process and a sandbox of its own."""

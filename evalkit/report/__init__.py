"""Renders a report, one module a format. Nothing here decides anything."""

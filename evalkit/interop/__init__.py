"""Imports other tools' recordings, and exports cassettes and rankings in other tools' formats."""

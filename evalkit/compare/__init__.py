"""The one diff, the one baseline store, verdicts and significance."""

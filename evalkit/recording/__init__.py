"""The `record` workflow: run a case live, prove that its cassette replays, and store it."""

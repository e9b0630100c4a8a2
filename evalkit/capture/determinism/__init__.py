"""Makes time, races and randomness the same in every replay."""

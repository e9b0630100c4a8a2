"""What `show`, `diff` and `ablate` find out about cassettes, baselines and engines."""

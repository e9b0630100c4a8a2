"""The cassette: its file format, bodies, redaction and matching rule. Knows no HTTP client."""

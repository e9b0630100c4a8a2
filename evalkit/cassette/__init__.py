"""The cassette: its file format, its bodies, the matching rule and redaction. It knows no HTTP client."""

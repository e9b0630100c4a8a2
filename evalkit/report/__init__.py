"""Words and lays out a report, with one module for each format. Nothing here decides a verdict."""

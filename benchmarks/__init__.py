"""Times evalkit beside its peers. README.md has the method."""

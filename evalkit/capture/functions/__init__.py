"""Records and replays the functions that the `functions` setting names."""

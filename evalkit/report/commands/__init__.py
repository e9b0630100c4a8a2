"""What each command prints, where that is not the gate's report."""

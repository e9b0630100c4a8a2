"""Time at replay: it stands still while code runs, and jumps while everything waits."""

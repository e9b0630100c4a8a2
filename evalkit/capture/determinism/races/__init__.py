"""Races: waits on several futures, which have the same winners at replay as they had when recording.

That holds for as long as the code's own waits are as they were (see `timetable`). Then the clock decides.

Tasks are named and sorted by the names of their functions and arguments (see `task_ids`). So the name of
anything here that a program can run as a task, or pass to one, is part of the cassette format.
"""

"""Decides whether a process may run another case: only if it is as the target's import left it.

`ownership` says which code is the project's, and `survey` finds every object that this code can reach.
`memory` sees whether any of them has changed, with `natives` for those that keep their state in C.
`setter_calls` hears of changes inside libraries, and `leftovers` looks for work that goes on. `guard` joins
it all. What cannot be seen into is not trusted.
"""

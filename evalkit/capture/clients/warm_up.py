"""The made-up call with which a client is warmed up before a replay. It is never sent.

A client's first calls are slow, because they fill Python's caches and the library's own. Each case runs in
a fork and would pay for that again, so the worker makes those calls once, before it forks. It does so as
soon as the library is imported, before the target can add hooks that would see them.
"""

from evalkit.cassette.calls import Response

WARM_UP_CALLS = 8  # Python specialises a function's code on its eighth call
WARM_UP_URL = "https://evalkit.invalid/search?q=1"
WARM_UP_HEAD = Response(200, "OK", (("Content-Type", "application/json"),))
WARM_UP_BODY = b"{}"

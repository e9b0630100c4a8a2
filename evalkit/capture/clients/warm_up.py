"""A made-up answer that a client is run on before the fork, so that no case fills its caches again."""

from evalkit.cassette.calls import Response

# For warming a client up. Python specialises a function's code on its eighth call.
REHEARSALS = 8


REHEARSED_URL = "https://evalkit.invalid/search?q=1"


REHEARSED_HEAD = Response(200, "OK", (("Content-Type", "application/json"),))

"""What a live run saw a recorded function do, which tells a write from a read where its name does not."""

import re
from urllib.parse import urlsplit

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.model_apis import read_call
from evalkit.cassette.protocols import is_sure_write, is_write

# The last step of a path that only asks, although it takes a POST.
_ASKING_PATH = re.compile(
    r"(?i)[/:]_?(m?search|m?get|query|select|lookup|count|scroll|retrieve|recommend|(re)?rank|score|embed"
    r"(dings)?|encode|tokenize|classify|predict|infer|generate)(/batch)?/?$"
)


class InnerEffects:
    """The effects of one call."""

    def __init__(self) -> None:
        self.has_written = False
        self.urls: set[str] = set()  # of the requests that may read or write data

    def hear(self, request: Request) -> None:
        """Note a request that the function sends."""
        call = Call("", request)
        if read_call(call, with_texts=False):
            return
        self.urls.add(request.url)
        if request.kind == "sql":  # where `is_write` also takes a connection's settings
            self.has_written |= is_sure_write(request)
        elif request.method != "POST" or not _ASKING_PATH.search(urlsplit(request.url).path):
            self.has_written |= is_write(call)

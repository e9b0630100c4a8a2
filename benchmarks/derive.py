"""Writes a project's other cassettes in the image of the first: derive.py LOG

Each gets the requests and the answers that its case had in the live run, which LOG holds. This also runs
under the earlier commit's evalkit, so that each version writes its own format.
"""

import marshal
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from evalkit.cassette import store, writer


def with_body(message: Any, body: bytes) -> Any:
    length = str(len(body))
    headers = tuple((k, length if k.lower() == "content-length" else v) for k, v in message.headers)
    return message._replace(headers=headers, body=body)


def like(call: Any, path: str, sent: bytes, answer: bytes) -> Any:
    request = with_body(call.request, sent)._replace(url=urljoin(call.request.url, path))
    return call._replace(request=request, response=with_body(call.response, answer))


if __name__ == "__main__":
    first = store.load(Path("cassettes/s/case-0.yaml"))
    in_order = sorted(first.calls, key=lambda call: call.timing.order)
    with open(sys.argv[1], "rb") as log:
        for n in range(len(Path("goldens/s/cases.jsonl").read_bytes().splitlines())):
            calls = tuple(like(call, *marshal.load(log)) for call in in_order)
            if n:
                Path(f"cassettes/s/case-{n}.yaml").write_text(
                    writer.dump(first._replace(calls=calls)), "utf-8"
                )

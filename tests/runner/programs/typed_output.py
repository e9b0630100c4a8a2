"""Returns a dataclass, a pydantic model, a set and an enum."""

import dataclasses
import datetime
import enum

import pydantic


class Kind(enum.Enum):
    WEB = "web"


class Hit(pydantic.BaseModel):
    url: pydantic.AnyUrl
    day: datetime.date


@dataclasses.dataclass
class Page:
    results: list
    tags: set
    kind: Kind


async def run(query, top):
    print("chatter")
    return Page([Hit(url=query, day="2026-01-02")] * top, {"b", "a"}, Kind.WEB)


def brief(page):
    return page.kind

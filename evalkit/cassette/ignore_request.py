"""Applies the `ignore_request` setting to a request."""

from typing import Any

from evalkit import json_paths
from evalkit.cassette import masks

URL_PATH = "@url"  # before a pattern, it names the path of the URL


def drop_ignored_field(description: dict[str, Any], entry: str) -> None:
    """Apply one entry of `ignore_request`: a bare name at any depth, and a path from the top."""
    mask = masks.parse(entry)
    if mask:
        description.update(mask_request(mask, description))
        return
    for part in ("query", "body"):
        for path in json_paths.meanings(entry):
            is_bare_name = path == (entry,)
            json_paths.delete_matching(description.get(part), path, at_any_depth=is_bare_name)
        json_paths.delete_matching(description.get(part), (entry,))  # a name that has dots in it
    json_paths.delete_matching(description.get("headers"), (entry.lower(),))


def mask_request(mask: masks.Mask, description: dict[str, Any]) -> dict[str, Any]:
    """Return a described request with a mask applied. Its path starts at the top, even if it is one name."""
    if mask.path == URL_PATH:
        origin, path = split_path(description["url"])
        return {**description, "url": origin + mask.hide(path)}
    masked = dict(description)
    for part in description.keys() & {"query", "body"}:
        masked[part] = mask.apply(description[part])
    name = mask.path.lower()
    if name in description.get("headers", ()):
        masked["headers"] = {**description["headers"], name: mask.hide(description["headers"][name])}
    return masked


def split_path(url: str) -> tuple[str, str]:
    """Split a described request's URL before its path."""
    if url.startswith("/") or "://" not in url:
        return "", url
    start = url.index("/", url.index("://") + len("://"))
    return url[:start], url[start:]

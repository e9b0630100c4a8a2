"""Says what the gate must find, from live runs alone. It shares no code with evalkit."""

import itertools
import json
import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

RED, GREEN, UNDECIDED = "red", "green", "undecided"

LATENCY_SHARE, LATENCY_SECONDS = 0.2, 0.1  # a change must pass both
ON_THE_BOUND = 0.2  # as a share of the bound. A recording's latencies are not exact either
CALM_SECONDS = 0.1  # a run that was busy for less cannot have had a race decided by the machine's load
MAX_RUNS = 8
CONTEXT = 40  # characters shown before the first that differs

# The headers of docs/reference/cassettes.md that these programs send.
CLIENTS_OWN = re.compile("host|content-length|accept-encoding|connection|x-stainless-.*")
BY_PRESENCE = re.compile("user-agent|.*signature|x-request-id|idempotency-key")
CLIENTS_DEFAULT = re.compile(r"accept: \*/\*|user-agent: [Pp]ython.*")
READS = ("GET", "HEAD", "OPTIONS")


class Run(NamedTuple):
    """What one live run of one case did."""

    output: str
    requests: Counter
    order: frozenset  # pairs of calls to one engine, a write among them, where one ended before the next
    seconds: float | None  # None for a command, and after an error
    busy: float  # at most this much of `seconds` went on computing and on queueing for a core


class Ruling(NamedTuple):
    colour: str
    why: str = "nothing changed"


def read_run(result, drawn_headers=()):
    """Return the run that live.py reported."""
    calls = []
    requests = Counter()
    for call in sorted(result["requests"], key=lambda call: call["began"]):
        request = _describe(call, drawn_headers)
        requests[request] += 1
        calls.append({**call, "name": f"{request} #{requests[request]}"})
    order = frozenset(
        (first["name"], second["name"])
        for first, second in itertools.combinations(calls, 2)
        if first["engine"] == second["engine"] and first["ended"] < second["began"]
        if first["method"] not in READS or second["method"] not in READS
    )
    output = f"raised {result['error']}" if "error" in result else _canonical(result["output"])
    return Run(output, requests, order, result.get("seconds"), result.get("busy", 0))


def _canonical(value):
    if isinstance(value, dict) and isinstance(value.get("results"), dict):  # a ranking, whose order counts
        value = {**value, "results": {"ranking": list(value["results"].items())}}
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _describe(call, drawn_headers):
    headers = {
        name: "present" if BY_PRESENCE.fullmatch(name) else value
        for name, value in call["headers"].items()
        if not CLIENTS_OWN.fullmatch(name) and not CLIENTS_DEFAULT.fullmatch(f"{name}: {value}")
        if name not in drawn_headers
    }
    url = urlsplit(call["target"])
    query = sorted(parse_qsl(url.query, keep_blank_values=True), key=lambda pair: pair[0])
    try:
        body = _canonical(json.loads(call["body"].encode("latin-1")))
    except ValueError:
        body = call["body"]
    return f"{call['engine']}: {call['method']} {url.path} {query} {_canonical(headers)} {body}".rstrip()


def difference(before, after):
    """Return how a run differs in all but latency, or None."""
    if after.output != before.output:
        start = max(_common_length(before.output, after.output) - CONTEXT, 0)
        return (
            f"from character {start}, the output was {before.output[start:]}\nand is {after.output[start:]}"
        )
    if after.requests != before.requests:
        lost, new = before.requests - after.requests, after.requests - before.requests
        return f"requests lost: {list(lost.elements())}\nrequests new: {list(new.elements())}"
    if moved := before.order - after.order:
        return "{}\nno longer ends before {}".format(*min(moved))
    return None


def _common_length(first, second):
    return next(at for at, (one, other) in enumerate(itertools.zip_longest(first, second)) if one != other)


def _latencies(runs):
    """Return the most and the least that the runs can have spent waiting. Load only pushes these apart."""
    return min(run.seconds for run in runs), max(run.seconds - run.busy for run in runs)


def _latency_ruling(before, after):
    if before[0].seconds is None:
        return Ruling(GREEN)
    colours = set()
    changes = list(zip(_latencies(before), _latencies(after), strict=True))
    for old, new in changes:
        bounds_moved = abs(new - old) / max(LATENCY_SHARE * old, LATENCY_SECONDS)
        if abs(bounds_moved - 1) < ON_THE_BOUND:
            colours.add(UNDECIDED)
        else:
            colours.add(RED if bounds_moved > 1 else GREEN)
    if len({new > old for old, new in changes}) > 1 and RED in colours:  # slower by one, faster by the other
        colours.add(UNDECIDED)
    why = "the latency went from {:.2f} s to {:.2f} s, or from {:.2f} s to {:.2f} s without computing"
    return Ruling(colours.pop() if len(colours) == 1 else UNDECIDED, why.format(*changes[0], *changes[1]))


def _ruling(before, after):
    """Judge by the calm runs, or else by the two that were the least busy. These must agree."""
    after = sorted(after, key=lambda run: run.busy)
    trusted = after[:2] + [run for run in after[2:] if run.busy < CALM_SECONDS]
    differences = [difference(before[0], run) for run in trusted]
    if all(differences):
        return Ruling(RED, differences[0])
    latency = _latency_ruling(before, [run for run in after if run.seconds is not None] or before)
    if any(differences) and latency.colour != RED:
        return Ruling(UNDECIDED, f"only in some runs, {next(filter(None, differences))}")
    return latency


def rule(before, run_edited):
    """Return the ruling on one case. `before` are runs of the original, which all did the same."""
    after = [run_edited(), run_edited()]
    while (ruling := _ruling(before, after)).colour == UNDECIDED and len(after) < MAX_RUNS:
        after.append(run_edited())
    return ruling

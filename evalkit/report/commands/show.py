"""One cassette, summarised for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evalkit.cassette.matching import describe_request
from evalkit.files import display_path
from evalkit.model import Json
from evalkit.report.style import Style
from evalkit.text import as_json, as_text, clip, count_of, escape_controls

if TYPE_CHECKING:
    from evalkit.inspection.contents import Contents, Exchange

CALLS = 20  # of one engine
RESULTS = 3
LINES = 40  # of a model's text


def render(contents: "Contents", style: Style, *, full: bool = False) -> str:
    engines: dict[str, list[Exchange]] = {}
    for exchange in contents.exchanges:
        engines.setdefault(exchange.call.engine, []).append(exchange)
    facts = [
        count_of(len(engines), "engine"),
        count_of(len(contents.exchanges), "call"),
        count_of(contents.size, "byte"),
    ]
    if contents.recorded and contents.age is not None:
        age = "today" if not contents.age else f"{count_of(contents.age, 'day')} ago"
        facts.append(
            f"recorded {escape_controls(contents.recorded[:10])}" + (f", {age}" if contents.age >= 0 else "")
        )
    question = "" if contents.case.input is None else clip(as_text(contents.case.input))
    lines = [
        f"{style(clip(f'{contents.suite}/{contents.case.id}'), 'bold')}  {question}".rstrip(),
        style(" · ".join([escape_controls(display_path(contents.path)), *facts]), "dim"),
    ]
    if contents.secrets:
        lines.append(style(f"stand-ins for {clip(', '.join(contents.secrets), 300)}", "dim"))
    for engine, exchanges in sorted(engines.items()):
        size = sum(len(each.call.response.body) for each in exchanges if each.call.response)
        total = f"{count_of(len(exchanges), 'call')}, {count_of(size, 'byte')}"
        lines += ["", f"{style(clip(engine), 'bold')}  {style(total, 'dim')}"]
        for exchange in exchanges[: None if full else CALLS]:
            lines.append(f"  {_call(exchange, style, full)}")
            lines += [f"    {line}".rstrip() for line in _bodies(exchange, style, full)]
        if not full and len(exchanges) > CALLS:
            lines.append(f"  {_more(len(exchanges) - CALLS, 'call', style)}")
    return "\n".join(lines)


def _call(exchange: "Exchange", style: Style, full: bool) -> str:
    call = exchange.call
    facts = [count_of(len(call.response.body), "byte")] if call.response else []
    facts += [f"streamed in {count_of(exchange.events, 'event')}"] if exchange.events else []
    facts += [count_of(len(exchange.ranking), "result")] if exchange.ranking else []
    facts.append(f"{call.timing.latency + call.timing.transfer + call.timing.silence:,} ms")
    facts += ["at import"] if exchange.at_import else []
    outcome = style(
        escape_controls(call.outcome), "green" if call.response and call.response.status < 400 else "red"
    )
    return f"{_value(str(call.request), full)} → {outcome}  {style(', '.join(facts), 'dim')}"


def _bodies(exchange: "Exchange", style: Style, full: bool) -> Iterator[str]:
    call = exchange.call
    if call.request.body:
        yield style(f"sent: {_value(describe_request(call.request)['body'], full)}", "dim")
    if exchange.events:
        yield from _stream(exchange.answer, style, full)
    elif exchange.ranking:
        for rank, row in enumerate(exchange.ranking[: None if full else RESULTS], 1):
            yield f"{rank:>2}  {_value(row.key, full)}  {style(clip(row.title, 60), 'dim')}"
    if exchange.answer is not None and not exchange.events and (full or not exchange.ranking):
        yield f"answer: {_value(exchange.answer, full)}"
    if call.failure and call.failure.message:
        yield style(_value(call.failure.message, full), "red")


def _stream(answer: dict[str, Json], style: Style, full: bool) -> Iterator[str]:
    for name, value in answer.items():
        if name == "tool_calls":
            yield from (
                f"tool call: {clip(c['name'])} {_value(as_json(c['arguments']), full)}" for c in value
            )
        elif name.startswith(("text", "reasoning", "refusal")):
            first, *others = (
                escape_controls(line) if full else clip(line, 4_000) for line in value.split("\n")
            )
            yield f"{name}: {first}"
            yield from (f"  {line}" for line in others[: None if full else LINES])
            if not full and len(others) > LINES:
                yield _more(len(others) - LINES, "line", style)
        elif full or name in ("finish", "error"):
            yield style(f"{name}: {_value(value, full)}", "red" if name == "error" else "dim")


def _value(value: Json, full: bool) -> str:
    return escape_controls(as_text(value)) if full else clip(as_text(value), 140)


def _more(number: int, noun: str, style: Style) -> str:
    return style(f"… and {count_of(number, f'more {noun}')} (--verbose shows all)", "dim")

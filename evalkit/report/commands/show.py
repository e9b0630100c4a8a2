"""What `evalkit show` prints: a summary of one cassette."""

from collections import Counter
from collections.abc import Sequence

from evalkit.cassette.excerpts import newest_messages, sent_beside_statement
from evalkit.cassette.matching import describe_request
from evalkit.files import display_path
from evalkit.inspection.contents import Contents, EngineCalls, Exchange
from evalkit.model import Json, ModelCall
from evalkit.report.style import Style
from evalkit.report.timeline import describe_tokens
from evalkit.text import as_json, as_text, clip, count_of, escape_controls

# These limits do not apply under --verbose.
_MAX_CALLS = 20  # of one engine
_MAX_RESULTS = 3
_MAX_TEXT_LINES = 40  # of a model's text, after its first
_TEXT_LINE_WIDTH = 4_000
_VALUE_WIDTH = 140

_BAR_WIDTH = 16
_TITLE_WIDTH = 60
_SECRETS_WIDTH = 300
_DATE_LENGTH = len("YYYY-MM-DD")
_FIRST_ERROR_STATUS = 400
_TEXT_PARTS = ("text", "reasoning", "refusal")  # how the keys of a model's prose start


def render(contents: Contents, style: Style, *, full: bool = False) -> str:
    """Return a cassette's calls as a timeline. `full` shows every call and every value whole."""
    engines = contents.by_engine()
    title = style(clip(f"{contents.suite}/{contents.case.id}".removeprefix("/")), "bold")
    if contents.case.input is not None:
        title += f"  {clip(as_text(contents.case.input))}"
    facts = [
        escape_controls(display_path(contents.path)),
        count_of(len(engines), "engine"),
        count_of(len(contents.exchanges), "call"),
        count_of(contents.size, "byte"),
    ]
    if contents.recorded and contents.age is not None:
        facts.append(_describe_age(contents.recorded, contents.age))

    lines = [title.rstrip(), style(" · ".join(facts), "dim")]
    if contents.secrets:
        lines.append(style(f"stand-ins for {clip(', '.join(contents.secrets), _SECRETS_WIDTH)}", "dim"))
    if engines:
        lines += ["", *(_engine_line(engine, style) for engine in engines)]
        lines += ["", *_timeline_lines(contents.exchanges, style, full)]
    return "\n".join(lines)


def _describe_age(recorded: str, days: int) -> str:
    text = f"recorded {escape_controls(recorded[:_DATE_LENGTH])}"
    if days < 0:
        return text
    if days == 0:
        return f"{text}, today"
    return f"{text}, {count_of(days, 'day')} ago"


def _engine_line(engine: EngineCalls, style: Style) -> str:
    totals = f"{count_of(len(engine.exchanges), 'call')}, {count_of(engine.response_size, 'byte')}"
    return f"{style(clip(engine.name), 'bold')}  {style(totals, 'dim')}"


def _timeline_lines(exchanges: Sequence[Exchange], style: Style, full: bool) -> list[str]:
    end = max(
        ((each.call.timing.start or 0) + each.duration_ms for each in exchanges if not each.at_import),
        default=0,
    )
    lines = []
    seen: Counter[str] = Counter()
    for exchange in exchanges:
        seen[exchange.call.engine] += 1
        if full or seen[exchange.call.engine] <= _MAX_CALLS:
            lines.append(style(_when(exchange, end), "dim") + _call_line(exchange, style, full))
            lines += [f"    {line}".rstrip() for line in _body_lines(exchange, style, full)]
    rest = sum(max(count - _MAX_CALLS, 0) for count in seen.values())
    if rest and not full:
        lines.append(_more_line(rest, "call", style))
    return lines


def _when(exchange: Exchange, end: float) -> str:
    """Return a call's start, and a bar for its share of the case's time, if the cassette has its start."""
    start = exchange.call.timing.start
    if start is None or exchange.at_import or not end > 0:
        return ""
    first = min(round(_BAR_WIDTH * start / end), _BAR_WIDTH - 1)
    length = max(round(_BAR_WIDTH * (start + exchange.duration_ms) / end) - first, 1)
    bar = ("·" * first + "█" * length).ljust(_BAR_WIDTH, "·")
    return f"{bar} at {start:>{len(f'{end:,.0f}')},.0f} ms  "


def _call_line(exchange: Exchange, style: Style, full: bool) -> str:
    call = exchange.call
    facts = []
    if call.response:
        facts.append(count_of(exchange.response_size, "byte"))
    if exchange.events:
        facts.append(f"streamed in {count_of(exchange.events, 'event')}")
    if exchange.ranking:
        facts.append(count_of(len(exchange.ranking), "result"))
    facts.append(f"{exchange.duration_ms:,} ms")
    if exchange.model_call and (tokens := describe_tokens(exchange.model_call.usage)):
        facts.append(tokens)
    if exchange.at_import:
        facts.append("at import")

    succeeded = call.response is not None and call.response.status < _FIRST_ERROR_STATUS
    outcome = style(escape_controls(call.outcome), "green" if succeeded else "red")
    name = _value(call.request.statement or str(call.request), full)
    return f"{style(clip(call.engine), 'bold')}  {name} → {outcome}  {style(', '.join(facts), 'dim')}"


def _body_lines(exchange: Exchange, style: Style, full: bool) -> list[str]:
    call = exchange.call
    model_call = None if full else exchange.model_call
    lines = []
    if model_call and model_call.given:
        lines.append(style(f"sent: {_value(newest_messages(model_call), full)}", "dim"))
    elif sent := call.request.body if full else sent_beside_statement(call.request):
        body = describe_request(call.request._replace(body=sent))["body"]
        lines.append(style(f"sent: {_value(body, full)}", "dim"))
    if exchange.events:
        lines += _stream_lines(exchange.answer, style, full)
    elif model_call and (model_call.text or model_call.tool_calls):
        lines += _stream_lines(_as_assembled(model_call), style, full)
    else:
        lines += _answer_lines(exchange, style, full)
    if call.failure and call.failure.message:
        lines.append(style(_value(call.failure.message, full), "red"))
    return lines


def _as_assembled(model_call: ModelCall) -> dict[str, Json]:
    """Return an answer that came whole in the form that a streamed one has."""
    parts = {
        "reasoning": model_call.reasoning,
        "text": model_call.text,
        "tool_calls": [tool._asdict() for tool in model_call.tool_calls],
        "finish": model_call.finish_reason,
    }
    return {name: part for name, part in parts.items() if part}


def _answer_lines(exchange: Exchange, style: Style, full: bool) -> list[str]:
    ranking = exchange.ranking or []
    shown = ranking if full else ranking[:_MAX_RESULTS]
    lines = []
    for rank, row in enumerate(shown, 1):
        lines.append(f"{rank:>2}  {_value(row.key, full)}  {style(clip(row.title, _TITLE_WIDTH), 'dim')}")
    if exchange.answer is not None and (full or not ranking):
        lines.append(f"answer: {_value(exchange.answer, full)}")
    return lines


def _stream_lines(answer: dict[str, Json], style: Style, full: bool) -> list[str]:
    """Return the lines for a model's answer that was assembled from a stream."""
    lines = []
    for name, value in answer.items():
        if name == "tool_calls":
            for tool_call in value:
                arguments = _value(as_json(tool_call["arguments"]), full)
                lines.append(f"tool call: {clip(tool_call['name'])} {arguments}")
        elif name.startswith(_TEXT_PARTS):
            lines += _text_lines(name, value, style, full)
        elif name == "error":
            lines.append(style(f"{name}: {_value(value, full)}", "red"))
        elif name == "finish" or full:
            lines.append(style(f"{name}: {_value(value, full)}", "dim"))
    return lines


def _text_lines(name: str, text: str, style: Style, full: bool) -> list[str]:
    first, *others = text.split("\n")
    shown = others if full else others[:_MAX_TEXT_LINES]
    lines = [f"{name}: {_value(first, full, _TEXT_LINE_WIDTH)}"]
    for line in shown:
        lines.append(f"  {_value(line, full, _TEXT_LINE_WIDTH)}")
    rest = len(others) - len(shown)
    if rest:
        lines.append(_more_line(rest, "line", style))
    return lines


def _value(value: Json, full: bool, width: int = _VALUE_WIDTH) -> str:
    if full:
        return escape_controls(as_text(value))
    return clip(as_text(value), width)


def _more_line(number: int, noun: str, style: Style) -> str:
    return style(f"… and {count_of(number, f'more {noun}')} (--verbose shows all)", "dim")

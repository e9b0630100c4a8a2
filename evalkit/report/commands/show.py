"""What `evalkit show` prints: a summary of one cassette."""

from evalkit.cassette.matching import describe_request
from evalkit.files import display_path
from evalkit.inspection.contents import Contents, EngineCalls, Exchange
from evalkit.model import Json
from evalkit.report.style import Style
from evalkit.text import as_json, as_text, clip, count_of, escape_controls

# These limits do not apply under --verbose.
_MAX_CALLS = 20  # of one engine
_MAX_RESULTS = 3
_MAX_TEXT_LINES = 40  # of a model's text, after its first
_TEXT_LINE_WIDTH = 4_000
_VALUE_WIDTH = 140

_TITLE_WIDTH = 60
_SECRETS_WIDTH = 300
_DATE_LENGTH = len("YYYY-MM-DD")
_FIRST_ERROR_STATUS = 400
_TEXT_PARTS = ("text", "reasoning", "refusal")  # how the keys of a model's prose start


def render(contents: Contents, style: Style, *, full: bool = False) -> str:
    """Return a cassette's calls, engine by engine. `full` shows every call and every value whole."""
    engines = contents.by_engine()
    title = style(clip(f"{contents.suite}/{contents.case.id}"), "bold")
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
    for engine in engines:
        lines += ["", *_engine_lines(engine, style, full)]
    return "\n".join(lines)


def _describe_age(recorded: str, days: int) -> str:
    text = f"recorded {escape_controls(recorded[:_DATE_LENGTH])}"
    if days < 0:
        return text
    if days == 0:
        return f"{text}, today"
    return f"{text}, {count_of(days, 'day')} ago"


def _engine_lines(engine: EngineCalls, style: Style, full: bool) -> list[str]:
    totals = f"{count_of(len(engine.exchanges), 'call')}, {count_of(engine.response_size, 'byte')}"
    lines = [f"{style(clip(engine.name), 'bold')}  {style(totals, 'dim')}"]
    shown = engine.exchanges if full else engine.exchanges[:_MAX_CALLS]
    for exchange in shown:
        lines.append(f"  {_call_line(exchange, style, full)}")
        for line in _body_lines(exchange, style, full):
            lines.append(f"    {line}".rstrip())
    rest = len(engine.exchanges) - len(shown)
    if rest:
        lines.append(f"  {_more_line(rest, 'call', style)}")
    return lines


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
    if exchange.at_import:
        facts.append("at import")

    succeeded = call.response is not None and call.response.status < _FIRST_ERROR_STATUS
    outcome = style(escape_controls(call.outcome), "green" if succeeded else "red")
    return f"{_value(str(call.request), full)} → {outcome}  {style(', '.join(facts), 'dim')}"


def _body_lines(exchange: Exchange, style: Style, full: bool) -> list[str]:
    call = exchange.call
    lines = []
    if call.request.body:
        body = describe_request(call.request)["body"]
        lines.append(style(f"sent: {_value(body, full)}", "dim"))
    if exchange.events:
        lines += _stream_lines(exchange.answer, style, full)
    else:
        lines += _answer_lines(exchange, style, full)
    if call.failure and call.failure.message:
        lines.append(style(_value(call.failure.message, full), "red"))
    return lines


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

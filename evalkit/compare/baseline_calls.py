"""The fields of a baseline's entry that tell of its calls to models: `tools` and `usage`.

Usage is stored and money is not, so that both sides of a comparison get today's prices. It is stored call by
call, since a long prompt can have a higher price for each token.
"""

from evalkit.model import Json, ModelUsage, Result, ToolCall, Usage

_NAMES = ("model", "requested_model", "provider")


def to_fields(result: Result) -> dict[str, Json]:
    """Return the fields as they are stored. A case that has nothing to do with models has none."""
    fields: dict[str, Json] = {}
    if result.tools is not None:
        fields["tools"] = [{"name": tool.name, "arguments": tool.arguments} for tool in result.tools]
    if result.usage is not None and "tokens" in result.metrics:
        fields["usage"] = [_usage_row(call) for call in result.usage]
    return fields


def read_tools(rows: Json) -> tuple[ToolCall, ...] | None:
    """Return the tool calls in an entry's `tools`."""
    if rows is None:
        return None
    return tuple(ToolCall(row["name"], row.get("arguments")) for row in rows)


def read_usage(rows: Json) -> tuple[ModelUsage, ...] | None:
    """Return the calls in an entry's `usage`."""
    if rows is None:
        return None
    return tuple(
        ModelUsage(
            model=row.get("model"),
            requested_model=row.get("requested_model", row.get("model")),
            provider=row.get("provider"),
            usage=Usage(*map(row.get, Usage._fields)),
        )
        for row in rows
    )


def is_tool_row(row: Json) -> bool:
    """Say whether a value may be an item of `tools`."""
    return isinstance(row, dict) and isinstance(row.get("name"), str)


def is_usage_row(row: Json) -> bool:
    """Say whether a value may be an item of `usage`."""
    if not (isinstance(row, dict) and {"input_tokens", "output_tokens"} <= row.keys()):
        return False
    counts = [value for name, value in row.items() if name not in _NAMES]
    has_counts = all(type(count) is int and count >= 0 for count in counts)
    return has_counts and all(isinstance(row.get(name, ""), str) for name in _NAMES)


def _usage_row(call: ModelUsage) -> dict[str, Json]:
    row = {name: getattr(call, name) for name in _NAMES} | call.usage._asdict()
    if call.requested_model == call.model:
        del row["requested_model"]
    return {name: value for name, value in row.items() if value is not None}

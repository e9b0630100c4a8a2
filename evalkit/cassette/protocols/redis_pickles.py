"""Takes the strings out of a pickle, and puts them back. The pickle is never loaded.

So a cassette shows those strings, and the pickle stays whole where a stand-in of another length replaces one.
"""

from collections.abc import Iterator

_PROTO = b"\x80"
_FRAME = b"\x95"
_SHORT_STRING = b"\x8c"  # from protocol 4 on
_STRING = b"X"
_EMPTY_STRING = _STRING + bytes(4)
_UNFRAMED_SIZE = 64 * 1024  # Python writes a value of this size between two frames


def split(data: bytes) -> tuple[bytes, list[str]] | None:
    """Return a pickle with its strings emptied, and those strings. Return None for other data."""
    if not (data.startswith(_PROTO) and data.endswith(b".")):
        return None
    outline = []
    strings = []
    try:
        for instruction, argument in _instructions(data):
            if instruction.startswith((_SHORT_STRING, _STRING)):
                strings.append(str(argument))
                instruction = _EMPTY_STRING
            elif instruction.startswith(_FRAME):
                instruction = _FRAME + bytes(8)
            outline.append(instruction)
        parts = b"".join(outline), strings
        return parts if join(*parts) == data else None
    except ValueError:
        return None


def join(outline: bytes, strings: list[str]) -> bytes:
    """Undo `split`."""
    remaining = iter(strings)
    runs = [bytearray()]  # each is a frame, or what stands between two
    for instruction, _ in _instructions(outline):
        if instruction == _EMPTY_STRING:
            instruction = _string(next(remaining, ""), protocol=outline[1])
        if instruction.startswith(_FRAME) or len(instruction) - len(_EMPTY_STRING) >= _UNFRAMED_SIZE:
            runs.append(bytearray())
        runs[-1] += instruction
    for run in runs:
        if run.startswith(_FRAME):
            run[1:9] = (len(run) - 9).to_bytes(8, "little")
    return b"".join(runs)


def _instructions(data: bytes) -> Iterator[tuple[bytes, object]]:
    """Yield the bytes of each instruction, with its argument."""
    import pickletools  # slow to import, and seldom needed

    start, previous = 0, None
    for _, argument, position in pickletools.genops(data):
        if position:
            yield data[start:position], previous
            start = position
        previous = argument
    yield data[start:], previous


def _string(text: str, protocol: int) -> bytes:
    data = text.encode("utf-8", "surrogatepass")
    if protocol >= 4 and len(data) < 256:
        return _SHORT_STRING + bytes([len(data)]) + data
    return _STRING + len(data).to_bytes(4, "little") + data

"""Turns text into a vector by hashing its runs of letters. This is no model: it knows only spelling."""

import re
import zlib

DIMENSIONS = 256
PIECE = re.compile(r"(?=([a-z]{4}|[\u4e00-\u9fff]{2}))")  # overlapping: four letters, or two of Chinese


def embed(text: str) -> list[int]:
    vector = [0] * DIMENSIONS
    for piece in PIECE.findall(text.lower()):
        sign, place = divmod(zlib.crc32(piece.encode()), DIMENSIONS)
        vector[place] += 1 if sign % 2 else -1
    return vector

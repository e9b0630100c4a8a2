"""What a program does with each PostgreSQL driver. Each scenario returns what it saw, as text.

`python scenarios.py NAME...` runs them without evalkit.
"""

import asyncio
import datetime
import decimal
import importlib
import json
import os
import sys
import traceback
import uuid

URL = os.environ["DATABASE_URL"]
REFUSED = "postgresql://shop@127.0.0.1:1/postgres"

TYPES = """
SELECT 1::int2 AS a, -2::int8 AS b, 0.1::float4 AS c, 'NaN'::float8 AS d, -12345.0670::numeric AS e,
  true AS f, 'naïve 日本' AS g, '\\x00ff'::bytea AS h, 'words'::bytea AS i, NULL AS j,
  '2020-02-29'::date AS k,
  '2020-02-29 01:02:03.5'::timestamp AS l, '2020-02-29 01:02:03+02'::timestamptz AS m, '01:02'::time AS n,
  '1 day 2 hours'::interval AS o, '0d1e2f3a-0000-4000-8000-000000000001'::uuid AS p, '{"a": [1]}'::jsonb AS q,
  ARRAY[[1, 2], [3, NULL]] AS r, ARRAY['x', 'y z'] AS s, ROW(1, 'b') AS t, 'calm'::mood AS u,
  ARRAY['calm']::mood[] AS v, '10.0.0.1'::inet AS w, int4range(1, 5) AS x, 1e100::float8 AS y, 1 AS a
"""
PARAMETERS = (
    7,
    "it's",
    decimal.Decimal("0.00012"),
    datetime.date(2021, 3, 4),
    b"\x00\x01",
    [1, 2],
    None,
)
CASTS = ("int", "text", "numeric", "date", "bytea", "int[]", "text")
KEY = uuid.UUID(int=5)


def failure(error):
    code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
    # An older libpq adds its own words on the lost connection, which depend on whether it did the TLS itself.
    message, end, _ = str(error).partition("administrator command")
    return type(error).__name__, code, message + end


def caught(work, *args):
    try:
        return work(*args)
    except Exception as error:
        return failure(error)


async def caught_async(work):
    try:
        return await work
    except Exception as error:
        return failure(error)


def run(name):
    driver, _, scenario = name.partition(".")
    result = getattr(importlib.import_module(f"with_{driver}"), scenario)()
    if asyncio.iscoroutine(result):
        result = asyncio.run(result)
    return [repr(each) for each in result]


def _or_traceback(name):
    try:
        return run(name)
    except Exception:
        return traceback.format_exc()


def run_all(names):
    return {name: _or_traceback(name) for name in names}


if __name__ == "__main__":
    print(json.dumps(run_all(sys.argv[1:])))

"""What Redis's commands do: which of them only read, and what an empty database answers to each."""

import hashlib
from contextlib import suppress
from typing import Any, TypeAlias

from evalkit.cassette.protocols.redis_values import ErrorReply

Command: TypeAlias = list[bytes]  # its name, and then its arguments


def _each(names: str, reply: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), reply)


# The reads of one key, which is their first argument → the reply where there is no such key.
_READS_OF_ONE_KEY = {
    **_each("GET HGET LINDEX LPOS ZSCORE ZRANK ZREVRANK DUMP JSON.GET GEODIST", None),
    **_each("STRLEN GETBIT BITCOUNT HLEN HSTRLEN HEXISTS LLEN SCARD SISMEMBER XLEN", 0),
    **_each("ZCARD ZCOUNT ZLEXCOUNT BF.EXISTS", 0),
    **_each("HKEYS HVALS LRANGE SMEMBERS XRANGE XREVRANGE GEOSEARCH SORT_RO", []),
    **_each("ZRANGE ZRANGEBYSCORE ZRANGEBYLEX ZREVRANGE ZREVRANGEBYSCORE ZREVRANGEBYLEX", []),
    **_each("HSCAN SSCAN ZSCAN", [b"0", []]),
    **_each("TTL PTTL EXPIRETIME PEXPIRETIME", -2),
    "HGETALL": {},
    "GETRANGE": b"",
    "TYPE": b"none",
}
_READS_OF_FIELDS = {**_each("HMGET ZMSCORE GEOPOS", None), "SMISMEMBER": 0}  # → the reply for each field
_READS_OF_KEYS = {**_each("EXISTS PFCOUNT", 0), **_each("SINTER SUNION SDIFF", []), "MGET": None}
_OTHER_READS = {
    **_each("WATCH UNWATCH MULTI DISCARD AUTH", b"OK"),
    **_each("KEYS ZUNION ZINTER ZDIFF FT._LIST", []),
    "DBSIZE": 0,
    "INFO": b"",
    "PING": b"PONG",
    "SCAN": [b"0", []],
}
_READS_AND_WRITES = _each("GETEX GETDEL GETSET", None)
_WRITES = {
    **_each("SETEX PSETEX MSET HMSET LTRIM FLUSHDB FLUSHALL SELECT JSON.SET FT.CREATE", b"OK"),
    **_each("SETNX MSETNX HSETNX PFADD INCR BF.ADD", 1),
    **_each("DEL UNLINK TOUCH EXPIRE PEXPIRE EXPIREAT PEXPIREAT PERSIST PUBLISH SETBIT JSON.DEL", 0),
    **_each("HDEL LREM SREM ZREM ZREMRANGEBYSCORE ZREMRANGEBYRANK LPUSHX RPUSHX", 0),
    **_each("LPOP RPOP BLPOP BRPOP", None),
    **_each("ZPOPMIN ZPOPMAX", []),
    "DECR": -1,
}
_PLAIN_REPLIES = _READS_OF_ONE_KEY | _READS_OF_KEYS | _OTHER_READS | _READS_AND_WRITES | _WRITES

# These change nothing, but their second answer may differ from the first.
_UNSTEADY_READS = {
    "TTL",
    "PTTL",
    "TIME",
    "SCRIPT",
    "INFO",
    "XREAD",
    "RANDOMKEY",
    "SRANDMEMBER",
    "HRANDFIELD",
    "ZRANDMEMBER",
}
_READS = {
    *_READS_OF_ONE_KEY,
    *_READS_OF_FIELDS,
    *_READS_OF_KEYS,
    *_OTHER_READS,
    *_UNSTEADY_READS,
    *("EXEC", "ECHO", "COMMAND", "EVAL_RO", "EVALSHA_RO", "FCALL_RO", "JSON.MGET"),
    *("FT.SEARCH", "FT.AGGREGATE", "FT.INFO", "VSIM", "TS.GET", "TS.RANGE"),
}


def name_of(command: Command) -> str:
    """Return a command's name in capitals."""
    return command[0].decode("latin-1").upper()


def is_read(command: Command) -> bool:
    """Say whether a command is known to change nothing."""
    return name_of(command) in _READS


def is_steady_read(command: Command) -> bool:
    """Say whether a command gets the same reply for as long as nothing is written."""
    return is_read(command) and name_of(command) not in _UNSTEADY_READS


def keys_read(command: Command) -> list[bytes]:
    """Return the keys whose values a command looks up."""
    name = name_of(command)
    if name in _READS_OF_KEYS:
        return command[1:]
    if name in _READS_OF_ONE_KEY or name in _READS_OF_FIELDS or name in _READS_AND_WRITES:
        return command[1:2]
    return []


def keys_filled(command: Command) -> list[bytes]:
    """Return the keys that a command may store a value under."""
    name = name_of(command)
    if is_read(command) or name in ("GETEX", "GETDEL") or _WRITES.get(name) == 0:
        return []
    if name in ("MSET", "MSETNX"):
        return command[1::2]
    if name in ("EVAL", "EVALSHA", "FCALL"):  # its keys come first, and to take the rest too does no harm
        return command[3:]
    return command[1:2]


def empty_reply(command: Command, resp: int) -> Any:
    """Return what an empty database answers. `resp` is the version of the protocol."""
    name = name_of(command)
    with suppress(LookupError, ValueError):
        return _empty_reply(name, command[1:], resp)
    return ErrorReply(
        f"evalkit does not know what an empty cache answers to this {name}. Name the function that sends it "
        "in the `functions` setting, or set `cache = false` if this Redis holds data"
    )


def _empty_reply(name: str, arguments: list[bytes], resp: int) -> Any:
    if name in _READS_OF_FIELDS:
        return [_READS_OF_FIELDS[name]] * len(arguments[1:])
    match name:
        case "MGET":
            return [None] * len(arguments)
        case "SET":
            options = {option.upper() for option in arguments[2:]}
            return None if options & {b"XX", b"GET"} else b"OK"
        case "INCRBY" | "HINCRBY":
            return int(arguments[-1])
        case "DECRBY":
            return -int(arguments[-1])
        case "INCRBYFLOAT" | "HINCRBYFLOAT":
            return arguments[-1]
        case "ZINCRBY":
            return float(arguments[1])
        case "APPEND":
            return len(arguments[1])
        case "LPUSH" | "RPUSH":
            return len(arguments[1:])
        case "SADD":
            return len(set(arguments[1:]))
        case "HSET":
            return len(set(arguments[1::2]))
        case "ZADD":
            return _added_members(arguments[1:])
        case "SPOP" | "SRANDMEMBER":
            return [] if arguments[1:] else None
        case "ECHO":
            return arguments[0]
        case "SCRIPT" if arguments[0].upper() == b"LOAD":
            return hashlib.sha1(arguments[1], usedforsecurity=False).hexdigest().encode()
        case "SCRIPT" if arguments[0].upper() == b"EXISTS":
            return [1] * len(arguments[1:])
        case "FT.SEARCH":
            return [0] if resp == 2 else {b"total_results": 0, b"results": []}
    return _PLAIN_REPLIES[name]


def _added_members(arguments: list[bytes]) -> int | float | None:
    """Return what ZADD answers for a new key."""
    options = set()
    while arguments[0].upper() in (b"NX", b"XX", b"GT", b"LT", b"CH", b"INCR"):
        options.add(arguments.pop(0).upper())
    if b"INCR" in options:
        return None if b"XX" in options else float(arguments[0])
    return 0 if b"XX" in options else len(set(arguments[1::2]))

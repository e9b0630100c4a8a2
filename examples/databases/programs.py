"""Says which of the programs that the hybrid search needs are not installed."""

from . import postgres, redis_server

HOW_TO_INSTALL = "conda-forge has postgresql, pgvector and redis-server. Put their programs on PATH"


def missing() -> list[str]:
    is_installed = {
        "PostgreSQL": postgres.PROGRAMS,
        "pgvector": postgres.PROGRAMS and postgres.has_pgvector(postgres.PROGRAMS),
        "Redis": redis_server.PROGRAM,
    }
    return [name for name, found in is_installed.items() if not found]

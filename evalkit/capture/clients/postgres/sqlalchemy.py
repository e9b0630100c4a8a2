"""Marks the chores of SQLAlchemy's pools. Its statements go through a driver, which has its own adapter."""

from typing import Any

from evalkit.capture.clients.postgres.chores import Chore, as_chore
from evalkit.capture.patching import Patches


def install(patches: Patches, library: Any) -> None:
    """Mark the making of a connection, with its `connect` events, and `pool_pre_ping`."""
    from sqlalchemy.engine.default import DefaultDialect
    from sqlalchemy.pool.base import _ConnectionRecord

    patches.wrap(_ConnectionRecord, "_ConnectionRecord__connect")(as_chore(Chore.SETUP))
    ping = "_do_ping_w_event" if hasattr(DefaultDialect, "_do_ping_w_event") else "do_ping"  # before 2.0.5
    patches.wrap(DefaultDialect, ping)(as_chore(Chore.PING))

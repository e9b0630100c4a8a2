"""Keeps a replay off the network, and sends other programs through a proxy."""

from evalkit.capture.patching import Patches


def install(patches: Patches, live: bool) -> None:
    """Watch sockets, name look-ups and child processes."""
    from evalkit.capture.network import certificates, guard
    from evalkit.capture.network.proxy import children

    guard.install()
    children.install()
    patches.when_imported("ssl", lambda _, ssl: certificates.install(ssl))

"""Turns every way out of the target into one `Session.answer(request)`, and makes a replay repeatable.

All patches of the target's process are made here, through `patching.Patches`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.patching import Patches
    from evalkit.model import Suite


def install(patches: "Patches", suite: "Suite", live: bool) -> None:
    """Patch Python and its libraries for recording or for replay. Call this before the target is imported."""
    # The command's own process imports small modules of this package, and must not pay for these.
    from evalkit.capture import (
        bytecode,
        clients,
        determinism,
        native_code,
        secret_variables,
        session,
        tracers,
    )
    from evalkit.capture.functions import file_digests
    from evalkit.capture.network import certificates, guard
    from evalkit.capture.network.proxy import children

    bytecode.install(patches, suite.root)
    determinism.install(patches, live)
    secret_variables.install(patches, live or bool(suite.live_engines))
    session.current().redactor.sources.git_says = file_digests.git_says
    guard.install(patches, live)
    children.install(patches)
    tracers.install(patches)
    if not live:
        native_code.install(patches)
        patches.when_imported("ssl", certificates.install)
    clients.install(patches, live)
    if not live:
        clients.speed_up_worker(patches, suite)
    if suite.functions:
        from evalkit.capture.functions import swapping

        swapping.install(patches, suite.functions)

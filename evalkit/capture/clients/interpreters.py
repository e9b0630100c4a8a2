"""Guards the interpreters that a program creates at replay. No patch of evalkit's reaches into them."""

from typing import Any

from evalkit.capture import session
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.patching import Patches

_WHY_BLOCKED = (
    "this was blocked, because evalkit cannot record what another interpreter sends. "
    "Make the call in a thread, or name the function that uses the interpreter in the `functions` setting"
)

# Runs in the new interpreter. An audit hook sees every socket there, and cannot be taken away.
_GUARD = """
def guard(escape_log, why):
    import errno, sys

    def audit(event, args):
        if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            address = args[1]
        elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
            address = args[0]
        else:
            return
        if address is None:
            return
        if isinstance(address, tuple):
            address = f"{address[0]}:{address[1]}"
        with open(escape_log, "a", encoding="utf-8") as file:
            file.write(f"{address}\\t{why}\\n")
        raise OSError(errno.ENETUNREACH, f"evalkit: {address} cannot be reached at replay")

    sys.addaudithook(audit)
"""


def install(patches: Patches, interpreters: Any) -> None:
    """Patch `concurrent.interpreters`, which `InterpreterPoolExecutor` uses too."""

    @patches.wrap(interpreters, "create")
    def create(original: Any) -> Any:
        clock.keep_real_pace()  # its clock is the real one
        interpreter = original()
        escape_log = str(session.current().escape_log)
        interpreter.exec(f"{_GUARD}\nguard({escape_log!r}, {_WHY_BLOCKED!r})\ndel guard")
        return interpreter

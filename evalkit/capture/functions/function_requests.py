"""Makes the request of a recorded function's call, with its arguments and the digest of its code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evalkit.capture import session
from evalkit.capture.live_call import LiveCall
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Failure, Request, header
from evalkit.cassette.function_values import Unstorable
from evalkit.cassette.matching import describe_request, request_key
from evalkit.model import Finding, Suite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.functions.arguments import Arguments
    from evalkit.capture.functions.function_code import Code

_CODE_HEADER = "Code-Digest"


def ask(engine: str, name: str, arguments: Mapping[str, Any], *, pin: bool) -> LiveCall | Playback | None:
    """Put a call to the session, and return its answer. Raise if the call cannot be recorded."""
    current = session.current()
    if current.suite.overrides:
        arguments = with_overrides(current.suite, name, arguments)
    if current.cassette.version == 1:
        from evalkit.cassette import format_1_arguments

        return current.answer(_request(name, format_1_arguments.dump(arguments), ""), engine)

    from evalkit.capture.functions import conditions  # most suites record no function

    described, body, digest = describe(current.suite, name, arguments, pin=pin)
    request = _request(name, body, digest)
    exchange = current.answer(request, engine)
    problem = _unknown_argument(request, described, current.suite)
    if problem and isinstance(exchange, LiveCall):
        exchange.fail(Failure("unstorable", message=f"{name}: {problem}"))
        raise Unstorable(problem)
    if isinstance(exchange, Playback) and exchange.call.match == "exact":
        change = conditions.change(exchange.call, described)
        if change and (live_call := current.ask_engine_instead(exchange)):
            exchange = live_call
        else:
            problem = problem or _changed_code(exchange.call.request, request, current.suite) or change
        if problem:
            current.note(Finding("not_recorded", engine, f"{request}: {problem}"))
    if isinstance(exchange, LiveCall):
        conditions.keep(exchange, described)
    return exchange


def ask_for_more(playback: Playback, name: str, arguments: Mapping[str, Any]) -> LiveCall | None:
    """Return a live call that adds to a recorded one, or None if none may be made."""
    from evalkit.capture.functions import conditions

    current = session.current()
    live_call = current.ask_engine_instead(playback)
    if live_call:
        described, _, _ = describe(current.suite, name, arguments, pin=False)
        conditions.keep(live_call, described, playback.call)
    return live_call


def with_overrides(suite: Suite, name: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a call's arguments, and as one more the overrides that the function may see.

    They are no part of the digest, which a pinned function, a library's and an older cassette do not have.
    """
    from evalkit.capture.functions.function_code import project_of
    from evalkit.capture.functions.overridden import overrides_seen

    _, _, code = _describe(suite, name, arguments, pin=False)
    assert code
    seen = sorted(overrides_seen(code, project_of(suite), suite))
    return {**arguments, "(overrides)": seen} if seen else arguments


def describe(
    suite: Suite, name: str, arguments: Mapping[str, Any], *, pin: bool
) -> tuple["Arguments", bytes, str]:
    """Return the description of a call's arguments, their JSON, and the digest of the code that it runs."""
    described, body, code = _describe(suite, name, arguments, pin=pin)
    return described, body, code.digest() if code else ""


def _describe(
    suite: Suite, name: str, arguments: Mapping[str, Any], *, pin: bool
) -> tuple["Arguments", bytes, "Code | None"]:
    """The arguments may bring code of the project along, which in turn may use more of their attributes."""
    from evalkit.capture.functions.arguments import Arguments  # most suites record no function
    from evalkit.capture.functions.function_code import code_of, project_of

    project = project_of(suite)
    owners = set(name.split(".")[:-1])
    if "self" in arguments:
        owners.update(cls.__name__ for cls in type(arguments["self"]).__mro__)
    if isinstance(arguments.get("cls"), type):
        owners.update(cls.__name__ for cls in arguments["cls"].__mro__)
    names = {name}
    while True:
        code = None if pin else code_of(project, frozenset(names), frozenset(owners))
        described = Arguments(project.has_module, code)
        body = described.dump(arguments)
        if code is None or described.code_names <= names:
            return described, body, code
        names |= described.code_names


def portable(body: bytes) -> bytes:
    """Return JSON with a placeholder for each folder that is elsewhere on other machines."""
    current = session.current()
    body = _replace_folder(body, current.sandbox, b"<sandbox>")
    return _replace_folder(body, current.suite.root, b"<project>")


def _request(name: str, body: bytes, digest: str) -> Request:
    headers = ((_CODE_HEADER, digest),) if digest else ()
    return Request.for_function(name, portable(body))._replace(headers=headers)


def _replace_folder(body: bytes, folder: Path, placeholder: bytes) -> bytes:
    string_start = json.dumps(f"{folder}/", ensure_ascii=False).removesuffix('"')
    return body.replace(string_start.encode(), b'"%b/' % placeholder)


def _unknown_argument(request: Request, described: "Arguments", suite: Suite) -> str | None:
    """Describe an argument that has no description, unless `ignore_request` leaves it out."""
    for mark, (parameter, what) in described.unknown.items():
        if mark in request_key(request, suite.ignore_request):
            return (
                f"its argument `{parameter}` is or holds {what}, which evalkit cannot tell from another. "
                "Pass plain data or a module's function, or record a function that takes those. "
                f'If it has no effect on the result, add "{parameter}" to `ignore_request`'
            )
    return None


def _changed_code(recorded: Request, request: Request, suite: Suite) -> str | None:
    name = _CODE_HEADER.lower()
    if header(recorded.headers, name) == header(request.headers, name):
        return None
    if not header(recorded.headers, name) or "headers" not in describe_request(request, suite.ignore_request):
        return None
    return "its code, or a constant or helper that it uses, was edited, and a replay does not run that code"

"""The target of a suite that has a `route`."""

import sys
from typing import Any, Protocol

from evalkit.cassette.calls import Request, Response
from evalkit.errors import EvalkitError
from evalkit.model import Json, Suite
from evalkit.runner.worker.target import Target, import_function
from evalkit.runner.worker.web import interfaces, messages

# Flask and Django answer 500 in place of raising, and tell of the exception by a signal in these modules.
_SIGNAL_MODULES = ("flask.signals", "django.core.signals")


class Server(Protocol):
    """Speaks ASGI or WSGI to an application."""

    def respond(self, request: Request) -> Response:
        """Return the application's whole reply."""

    def shut_down(self) -> None:
        """Tell the application that no more requests will come."""


class WebTarget(Target):
    """An ASGI or WSGI application, or a function without arguments that makes one."""

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._route = suite.route or ""
        self._server = _server_for(suite.target or "")
        self._unhandled: BaseException | None = None
        for name in _SIGNAL_MODULES:
            if name in sys.modules:
                sys.modules[name].got_request_exception.connect(self._keep_exception)

    def call(self, case_input: Json) -> Any:
        """Send the case's request, and return the reply as an output."""
        request = messages.request_for(self._route, case_input)
        response = self._server.respond(request)
        if self._unhandled and response.status >= 500:
            raise self._unhandled
        return messages.output_of(self._route, request, response)

    def finish(self) -> None:
        """Shut the application down."""
        self._server.shut_down()

    def _keep_exception(self, sender: object, **details: Any) -> None:
        self._unhandled = details.get("exception") or sys.exception()


def _server_for(name: str) -> Server:
    application = import_function(name)
    is_factory = interfaces.required_arguments(application) == [] and not interfaces.is_async(application)
    if is_factory:
        application = application()
    interface = interfaces.possible_interface(application) if callable(application) else None
    if interface == "ASGI":
        from evalkit.runner.worker.web.asgi import AsgiServer

        return AsgiServer(application)
    if interface == "WSGI":
        from evalkit.runner.worker.web.wsgi import WsgiServer

        return WsgiServer(application)
    raise EvalkitError(
        f"the suite has a `route`, and its target {name} is no ASGI or WSGI application."
        " Remove `route`, or name the application in `target`."
    )

"""Calls a target that is an ASGI or WSGI application, in its own process and with no socket."""

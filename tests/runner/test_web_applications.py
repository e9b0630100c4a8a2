import sys
from contextlib import asynccontextmanager
from pathlib import Path
from types import ModuleType

import pytest
from support.server import Server

import evalkit
from evalkit.errors import EvalkitError
from evalkit.model import Suite
from evalkit.runner.worker.target import FunctionTarget, TargetFailed, describe_error
from evalkit.runner.worker.web.target import WebTarget

AWKWARD = "007 &q=é#?%41+{x}"


@pytest.fixture
def target(monkeypatch, tmp_path):
    """Makes the target of an application in this process."""
    module = ModuleType("web_program")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(sys, "path", list(sys.path))

    made = []

    def make(application, route):
        module.app = application
        suite = Suite("s", tmp_path, tmp_path, tmp_path, tmp_path, target="web_program:app", route=route)
        made.append(WebTarget(suite) if route else FunctionTarget(suite))
        return made[-1]

    yield make
    for each in made:
        each.finish()


def starlette_app(lifespan=None):
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    async def echo(request):
        if request.path_params.get("name") == "broken":
            raise KeyError("no such shelf")
        body = await request.json() if await request.body() else None
        seen = {"path": request.path_params, "query": request.query_params.multi_items(), "body": body}
        return JSONResponse(seen, int(request.query_params.get("status", 200)))

    paths = ("/echo", "/echo/{name}", "/slash/")
    return Starlette(routes=[Route(path, echo, methods=["GET", "POST"]) for path in paths], lifespan=lifespan)


def flask_app():
    from flask import Flask, request

    def echo(**path):
        if path.get("name") == "broken":
            raise KeyError("no such shelf")
        seen = {
            "path": path,
            "query": list(request.args.items(multi=True)),
            "body": request.get_json(silent=True),
        }
        return seen, int(request.args.get("status", 200))

    app = Flask(__name__)
    for path in ("/echo", "/echo/<name>", "/slash/"):
        app.add_url_rule(path, view_func=echo, methods=["GET", "POST"])
    return app


both = pytest.mark.parametrize("factory", [starlette_app, flask_app])


@both
@pytest.mark.parametrize(
    ("route", "case_input", "path", "query", "body"),
    [
        ("GET /echo?q={input}", AWKWARD, {}, [["q", AWKWARD]], None),
        ("GET /echo/{input}?é=ü", AWKWARD, {"name": AWKWARD}, [["é", "ü"]], None),
        (
            "GET /echo/{id}",
            {"id": 7, "a": [1, "b"], "no": None},
            {"name": "7"},
            [["a", "1"], ["a", "b"]],
            None,
        ),
        ("GET /echo?q={input}", {"input": "x", "on": True}, {}, [["q", "x"], ["on", "true"]], None),
        ("GET /echo", None, {}, [], None),
        ("POST /echo", "007", {}, [], "007"),
        ("POST /echo/{id}", {"id": "a", "text": "é"}, {"name": "a"}, [], {"text": "é"}),
    ],
)
def test_the_input_arrives_as_it_was_written(target, factory, route, case_input, path, query, body):
    assert target(factory(), route).call(case_input) == {"path": path, "query": query, "body": body}


@both
def test_a_status_that_is_no_success_is_part_of_the_output(target, factory):
    output = target(factory, "GET /echo").call({"status": 403})
    assert output == {"$status": 403, "body": {"path": {}, "query": [["status", "403"]], "body": None}}


@both
@pytest.mark.parametrize(
    ("route", "case_input", "message"),
    [
        ("GET /echo", {"status": 503}, "answered 503"),
        ("GET /ehco?q={input}", "q", "has no such path"),
        ("PUT /echo", "q", "takes another method"),
        ("GET /slash?q={input}", "q", "path is /slash/"),
        ("GET /echo", "q", "has no place for the input"),
        ("GET /echo/{id}", {"name": "x"}, "names {id}"),
    ],
)
def test_a_request_that_fails_or_misses_is_an_error(target, factory, route, case_input, message):
    with pytest.raises(TargetFailed, match=message):
        target(factory, route).call(case_input)


@both
def test_an_unhandled_exception_keeps_its_traceback(target, factory):
    with pytest.raises(KeyError) as caught:
        target(factory, "GET /echo/{input}").call("broken")
    assert 'raise KeyError("no such shelf")' in describe_error(caught.value)


def test_a_success_cannot_pass_for_a_failure(target):
    def app(environ, start_response):
        start_response("200 OK", [("Content-Type", "application/json")])
        yield b'{"$status": 404,'
        yield b' "body": ""}'

    assert target(app, "GET /").call(None) == {"$status": 200, "body": {"$status": 404, "body": ""}}


def test_an_application_without_a_lifespan_may_not_stop_half_way(target):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        more = scope["path"] == "/half"
        await send({"type": "http.response.body", "body": b"\xff", "more_body": more})

    assert target(app, "GET /whole").call(None) == b"\xff"
    with pytest.raises(TargetFailed, match="before its response was complete"):
        target(app, "GET /half").call(None)


def test_a_start_up_that_fails_gives_its_own_exception(target):
    @asynccontextmanager
    async def lifespan(app):
        raise LookupError("no index")
        yield

    with pytest.raises(LookupError, match="no index"):
        target(starlette_app(lifespan), "GET /echo")


@both
def test_a_route_and_an_application_need_each_other(target, factory):
    with pytest.raises(EvalkitError, match="the suite needs a `route`"):
        target(factory(), None)
    with pytest.raises(EvalkitError, match="no ASGI or WSGI application"):
        target(lambda query, limit=3: [], "GET /echo")


def test_init_asks_for_a_route_and_fits_the_case_to_it(project):
    project.write("app.py", "import flask\napp = flask.Flask(__name__)")
    for route, message in ((None, "is a web application"), ("/items", "a method and a path")):
        with pytest.raises(EvalkitError, match=message):
            evalkit.init("app:app", route=route, root=project.root)
    evalkit.init("app:app", route="GET /items/{id}", root=project.root)
    assert 'route = "GET /items/{id}"' in project.read("evalkit.toml")
    assert 'input: {"id": "example"}' in project.read("goldens/app/cases.yaml")


def slow_page(request):
    request.wait(0.1)
    return ["a page"]


def test_a_service_is_recorded_and_checked_with_its_lifespan(project, monkeypatch):
    cases = [{"id": name, "input": {"name": name, "q": AWKWARD}} for name in ("a", "b", "gone", "stream")]
    code = (Path(__file__).parent / "programs/web_asgi.py").read_text()
    project.pipeline(code, cases, 'route = "GET /items/{name}"')
    project.edit("evalkit.toml", "app:run", "app:app")
    with Server({"/search": lambda request: request.query, "*": slow_page}) as server:
        monkeypatch.setenv("URL", server.url)
        project.evalkit("record", "--jobs", 1)
    paths = [request.path for request in server.requests]
    assert (paths.count("/corpus"), paths.count("/goodbye")) == (1, 4)

    project.evalkit("accept")
    project.edit("app.py", 'name == "broken"', 'name == "b"')
    project.edit("app.py", "HTTPException(410", "HTTPException(404")
    checked = project.cases("check", "--isolation", "worker", status=2)
    verdicts = {name: case["verdict"] for name, case in checked.items()}
    assert verdicts == {"a": "same", "b": "error", "gone": "changed", "stream": "same"}
    assert 'raise KeyError("no such shelf")' in checked["b"]["error"]
    baseline = project.read("goldens/s/baseline.json")
    assert AWKWARD in baseline
    assert r"data: 1\n\ndata: 2" in baseline

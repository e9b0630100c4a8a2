"""Many small programs as the cases of one suite, so that a whole test file costs a few commands."""

from support.server import Response

DISPATCH = "\ndef run(name):\n    return globals()[name]()\n"


def write_scenarios(project, code, names, settings=""):
    """Each name is a case that calls the function of that name in `code`."""
    project.pipeline(code + DISPATCH, [{"id": name, "input": name} for name in names], settings)


def answer(request):
    """Echoes `name` after `wait` seconds."""
    request.wait(float(request.query.get("wait", 0)))
    return Response(
        {"name": request.query.get("name"), "body": request.body.decode()},
        int(request.query.get("status", 200)),
    )

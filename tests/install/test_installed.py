"""evalkit does its main job when installed outside the checkout, with only its required dependencies."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import REPOSITORY
from support.server import Server
from uv import find_uv_bin

pytestmark = pytest.mark.xdist_group("install")  # one build for all

APP = """
    import os
    import requests

    def run(query):
        found = requests.get("URL", {"q": query, "api_key": os.environ["ENGINE_API_KEY"]}).json()
        return {"results": found[:3], "can_fork": hasattr(os, "fork")}
"""
KEY = "made-up-key-5f0c1e9b7a2d4c68"
NO_FORK = "import os, posix; del os.fork, os.forkpty, os.register_at_fork, posix.fork, posix.forkpty\n"


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def find_python(version):
    """Among those that uv, PATH and pyenv have. None is downloaded."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    folders = [os.environ["PATH"]]
    if shutil.which("pyenv"):
        folders += map(str, Path(run("pyenv", "root").strip()).glob(f"versions/{version}.*/bin"))
    found = subprocess.run(
        [find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", version],
        env={**os.environ, "PATH": os.pathsep.join(reversed(folders))},
        capture_output=True,
        text=True,
    )
    return found.stdout.strip() or pytest.skip(f"neither uv, pyenv nor PATH has Python {version}")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Both are made of what git would commit, so a file that it ignores is missed here as well."""
    clone = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=REPOSITORY).split("\0"):
        if (REPOSITORY / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, clone / name)
    for command in "init", "add .", "-c user.name=test -c user.email=test@example.com commit -m Start":
        run("git", *command.split(), cwd=clone, env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull})
    run(find_uv_bin(), "build", "--python", sys.executable, cwd=clone)  # the sdist, and a wheel from that
    return {"wheel": next(clone.glob("dist/*.whl")), "git": f"git+{clone.as_uri()}"}


@pytest.mark.parametrize(
    ("version", "source", "fork"),
    [
        ("3.11", "wheel", False),
        pytest.param("3.13", "git", True, marks=pytest.mark.large),
        pytest.param("3.11", "git", True, marks=pytest.mark.large),
        pytest.param("3.12", "wheel", True, marks=pytest.mark.large),
        pytest.param("3.12", "git", True, marks=pytest.mark.large),
        pytest.param("3.13", "wheel", True, marks=pytest.mark.large),
    ],
)
def test_from_init_to_a_failed_gate(project, tmp_path, sources, version, source, fork):
    venv = tmp_path / "venv"
    run(find_uv_bin(), "venv", "--no-project", "--python", find_python(version), venv)
    run(find_uv_bin(), "pip", "install", "--python", venv, sources[source], cwd=tmp_path)
    packages = venv / "lib" / f"python{version}" / "site-packages"
    assert (packages / "evalkit").is_dir()
    assert not any((packages / name).exists() for name in ("pytest", "numpy", "httpx", "h11"))
    if not fork:
        (packages / "no_fork.pth").write_text(NO_FORK)

    def evalkit(*args, status=0, **env):
        env |= {"PATH": os.defpath, "HOME": str(tmp_path)}
        return run(venv / "bin" / "evalkit", *args, status=status, cwd=project.root, env=env)

    with Server({"/": lambda _: [{"url": name} for name in "abcd"]}) as server:
        project.write("myapp/search.py", APP.replace("URL", server.url))
        evalkit("init", "myapp.search:run")
        if not fork:
            project.write("evalkit.toml", project.read("evalkit.toml") + 'isolation = "process"\n')
        evalkit("record", ENGINE_API_KEY=KEY)
    assert server.requests[0].query["api_key"] == KEY
    assert KEY not in project.read("cassettes/search/example.yaml")

    evalkit("accept")
    assert "1 same" in evalkit("check")

    project.edit("myapp/search.py", "found[:3]", "found[1:]")
    (case,) = json.loads(evalkit("check", "--json", "--html", "report.html", status=2))["cases"]
    assert (case["verdict"], case["diff"]["entered"], case["diff"]["left"]) == ("changed", ["d"], ["a"])
    assert case["output"]["can_fork"] is fork
    assert "<script" in project.read("report.html")  # the wheel has the report's own files

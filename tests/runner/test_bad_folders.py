"""A temporary folder that is full, and a HOME that cannot be read or is not there."""

import os
import shutil
import subprocess
import sys

import pytest
from support.server import Server

FETCH = """
    import os, urllib.request
    def run(query):
        return urllib.request.urlopen(os.environ["URL"]).read().decode()[: int(os.environ["KEPT"])]
"""
FILL = 'import os, tempfile\nos.system(f"cat /dev/zero > {tempfile.gettempdir()}/all")\n'


def can(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(
    not can("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"), reason="no mount namespace is granted"
)


def record_with_small_folder(project, folder, options, env=()):
    """Run `record` with a small file system, which only that command sees, as its temporary folder."""
    folder.mkdir()
    script = f'mount -t tmpfs -o {options} none "$TMPDIR" && exec "$@"'
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "-", sys.executable, "-m", "evalkit", "record"],
        cwd=project.root,
        env={**os.environ, **dict(env), "TMPDIR": str(folder)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith(f"evalkit: the temporary folder {folder} is full"), done.stderr


@needs_mounts
@pytest.mark.parametrize(
    ("code", "options"),
    [
        pytest.param("run = str", "nr_inodes=4", id="making the sandbox"),
        pytest.param(FILL + "run = str", "size=1m", id="after the import"),
        pytest.param("def run(query): return 'x' * 2**21", "size=1m", id="the outcome"),
    ],
)
def test_a_full_temporary_folder_is_named(project, tmp_path, code, options):
    project.pipeline(code)
    record_with_small_folder(project, tmp_path / "small", options)


@needs_mounts
def test_a_folder_that_fills_up_during_the_proof_costs_no_cassette(project, tmp_path):
    project.pipeline(FETCH)
    with Server({"/": lambda _: "old"}) as server:
        project.evalkit("record", env={"URL": server.url, "KEPT": "9"})
        before = project.read("cassettes/s/one.yaml")
        server.routes["/"] = lambda _: "x" * 400_000
        # The live run's outcome fits, and so does the draft. The replay's outcome beside it does not.
        project.edit(
            "app.py", "def run", "if 'no_proxy' in os.environ: os.environ['KEPT'] = '400000'\ndef run"
        )
        project.edit("evalkit.toml", "target", 'view = "builtins:str"\ntarget')
        record_with_small_folder(project, tmp_path / "small", "size=1m", {"URL": server.url, "KEPT": "9"})
    assert project.read("cassettes/s/one.yaml") == before


@pytest.mark.skipif(not can("unshare", "-U", "true"), reason="no user namespace is granted")
@pytest.mark.parametrize("home", ["unreadable", "missing", "unset"])
def test_a_home_that_cannot_be_used(project, tmp_path, home):
    project.pipeline("import os\ndef run(query): return os.listdir(os.environ['HOME'])", [{"input": "q"}])
    (tmp_path / "unreadable").mkdir(mode=0)
    env = {**os.environ, "HOME": str(tmp_path / home)}
    if home == "unset":
        del env["HOME"]
    # This user has no privileges and no entry in /etc/passwd.
    command = ["unshare", "--map-user=54321", "--map-group=54321", sys.executable, "-m", "evalkit", "record"]
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

import os
import subprocess

import pytest


@pytest.fixture
def git(project, monkeypatch):
    """Runs real git in the project, which is a new repository, with none of the machine's settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(*args, cwd=project.root):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        done = subprocess.run(["git", *identity, *args], cwd=cwd, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(cwd=project.root):
        run("add", "--all", cwd=cwd)
        run("commit", "--message", "A step", cwd=cwd)

    run("init", "--initial-branch", "main")
    run.commit = commit
    return run


@pytest.fixture
def cassette(project):
    """Writes a cassette of the suite `s`."""
    from evalkit.cassette import writer
    from evalkit.cassette.calls import Cassette

    def write(name, *calls, recorded="2020-01-01T00:00:00.000Z", **more):
        return project.write(
            f"cassettes/s/{name}.yaml", writer.dump(Cassette(calls, recorded=recorded, **more))
        )

    return write

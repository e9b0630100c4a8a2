"""Native code and child processes. Every address here is one of the test's own servers on this machine."""

import errno
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.scenarios import answer, write_scenarios
from support.server import Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux cuts a replay off")

PROGRAMS = Path(__file__).with_name("programs")
NO_NAMESPACE = "-net_admin,-sys_admin,-setfcap"
NO_LOOPBACK = "-net_admin,-setfcap"


def program(name):
    return (PROGRAMS / name).read_text(encoding="utf-8")


def cases_named(*names):
    return [{"id": name, "input": name} for name in names]


def has_ipv6():
    return os.path.exists("/proc/net/if_inet6")


def drop_privileges(monkeypatch, tmp_path, capabilities):
    """Have the project run evalkit without these capabilities. An ordinary user has none anyway."""
    if os.getuid() == 0 and shutil.which("setpriv"):
        python = tmp_path / "python"
        python.write_text(f'#!/bin/sh\nexec setpriv --bounding-set {capabilities} "{sys.executable}" "$@"\n')
        python.chmod(0o755)
        monkeypatch.setattr(sys, "executable", str(python))


@pytest.fixture
def supervised():
    check = "from evalkit.capture.network import seccomp as s; assert s.is_supported() and s.install_filter()"
    if subprocess.run([sys.executable, "-c", check], capture_output=True).returncode:
        pytest.skip("this system grants no seccomp listener")


class Outside:
    """Servers that a replay must not reach, and one that a suite may allow."""

    def __init__(self, stack):
        self.tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("127.0.0.1", 0))
        folder = stack.enter_context(tempfile.TemporaryDirectory())  # a socket's path must be short
        self.daemon = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.daemon.bind(os.path.join(os.path.realpath(folder), "daemon"))
        self.daemon.listen()
        self.allowed = stack.enter_context(Server({"*": answer}))
        reserved = stack.enter_context(socket.socket())  # a port that only the program will listen on
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        self.env = {
            "TCP_PORT": str(self.tcp.getsockname()[1]),
            "UDP_PORT": str(self.udp.getsockname()[1]),
            "ALLOWED_PORT": str(self.allowed.port),
            "FREE_PORT": str(reserved.getsockname()[1]),
            "DAEMON": self.daemon.getsockname(),
        }

    def was_reached(self):
        return bool(select.select([self.tcp, self.udp, self.daemon], [], [], 0)[0])


@pytest.fixture
def outside():
    with ExitStack() as stack:
        yield Outside(stack)


@pytest.mark.parametrize("setting", ["as it is", "no namespace", "allow"])
def test_a_bypass_is_blocked_named_and_charged_to_its_case(
    project, supervised, outside, setting, monkeypatch, tmp_path
):
    tcp, udp = (f"127.0.0.1:{outside.env[name]}" for name in ("TCP_PORT", "UDP_PORT"))
    expected = dict.fromkeys(["connect", "native", "beside_own_server"], tcp)
    expected |= dict.fromkeys(["sendto", "sendmsg", "connected_datagram"], udp)
    expected["daemon"] = outside.env["DAEMON"]
    if has_ipv6():
        expected["mapped"] = tcp
    harmless = {"innocent": "fine", "own_servers": 0}
    settings = ""
    if setting == "allow":
        settings = f'allow = ["localhost:{outside.allowed.port}"]'
        expected["sendmmsg"] = udp
        harmless["allowed"] = 0
    if setting == "no namespace":
        drop_privileges(monkeypatch, tmp_path, NO_NAMESPACE)
    project.pipeline(program("bypasses.py"), cases_named(*expected, *harmless), settings)
    project.evalkit("record", env=outside.env)
    project.edit("app.py", "CHANGED = False", "CHANGED = True")

    cases = project.cases("replay", "--jobs", "1", env=outside.env)
    assert not outside.was_reached()
    for name, address in expected.items():
        assert (cases[name]["verdict"], cases[name]["calls"]["escaped"]) == ("stale", [address]), name
    for name, output in harmless.items():
        assert (cases[name]["verdict"], cases[name]["output"]) == ("new", output), name


def test_a_socket_may_be_allowed_by_a_link_to_it(project, supervised, outside, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(outside.env["DAEMON"])
    code = program("bypasses.py").replace("CHANGED = False", "CHANGED = True")
    project.pipeline(code, cases_named("daemon"), f'allow = ["{link}"]')
    project.evalkit("record", env=outside.env)
    assert outside.was_reached()


def test_what_one_case_left_running_is_not_charged_to_the_next(project, supervised, outside, tmp_path):
    project.pipeline(program("leftover.py"), cases_named("first", "second"))
    project.evalkit("record")
    for name in ("pipe", "pipe-back"):
        os.mkfifo(tmp_path / name)
    env = {"PIPE": str(tmp_path / "pipe"), "PORT": outside.env["TCP_PORT"]}
    second = project.cases("replay", "--jobs", "1", env=env)["second"]
    assert (second["verdict"], second["output"]) == ("new", errno.ECONNREFUSED)


def test_a_namespace_whose_loopback_cannot_start_is_not_entered(project, monkeypatch, tmp_path):
    drop_privileges(monkeypatch, tmp_path, NO_LOOPBACK)
    project.pipeline("def run(query):\n    return query\n")
    project.evalkit("record")


def test_a_namespace_does_alone(project, outside):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("this system grants no network namespace")
    env = outside.env | {"EVALKIT_SECCOMP": "0"}
    project.pipeline(program("bypasses.py"), cases_named("native", "innocent"))
    project.evalkit("record", env=env)
    project.edit("app.py", "CHANGED = False", "CHANGED = True")
    cases = project.cases("replay", env=env)
    assert (cases["native"]["verdict"], cases["innocent"]["verdict"]) == ("stale", "new")
    assert not outside.was_reached()


@pytest.mark.parametrize("switch", ["1", "0"], ids=["supervised", "polled"])
@pytest.mark.large
def test_a_live_run_finds_the_bypass(project, switch, tmp_path):
    names = ["child", "in_function", "allowed", "python_clients"]
    with Server({"*": answer}) as server, Server({"*": answer}) as database:
        settings = f'allow = ["localhost:{database.port}"]\nfunctions."app.recorded" = {{}}'
        write_scenarios(project, program("live_bypasses.py"), names, settings)
        env = {"PORT": str(server.port), "ALLOWED_PORT": str(database.port), "CACHE": str(tmp_path / "cache")}
        env["EVALKIT_SECCOMP"] = switch
        assert server.host in project.evalkit("record", env=env, status=2).stdout
        cases = project.cases("replay", env=env)
    assert [name for name in names if cases[name]["verdict"] != "new"] == ["child"]

"""Runs the gRPC service of tests/conformance/grpc_program in a process of its own."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import trustme

PROGRAM = Path(__file__).parents[1] / "conformance" / "grpc_program"


@contextmanager
def serving_shop(root):
    """Yield the addresses, without and with TLS. The certificate to trust is written to ca.pem in `root`."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(root / "ca.pem")
    with tempfile.NamedTemporaryFile() as pem:
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem.name)
        command = [sys.executable, PROGRAM / "server.py", pem.name]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            try:
                plain, secure = (f"127.0.0.1:{port}" for port in server.stdout.readline().split())
                yield SimpleNamespace(address=plain, secure_address=secure)
            finally:
                server.kill()

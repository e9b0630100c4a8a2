"""The run's throw-away certificate authority. It exists only in the run's temporary folder."""

import os
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where curl, Python, Node, Go, git and the AWS tools look for the certificates to trust.
TRUST_VARIABLES = (
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
)

_MAX_HOST_IN_FILE_NAME = 200  # characters; most file systems allow 255 in a name
_KEY_SEPARATOR = b"\0"  # between the authority's key and its certificate, which share a file


def write_bundle(folder: Path, trusted_files: tuple[str, ...]) -> Path:
    """Write the file of certificates that children are to trust, unless it exists, and return its path.

    It holds our authority and then what the user trusts, which the services in `allow` still need.
    """
    path = folder / f"trusted-{len(trusted_files)}.pem"
    if not path.exists():
        _, our_certificate = _key_and_certificate(folder)
        certificates = [our_certificate]
        for file in trusted_files:
            certificates.append(Path(file).read_bytes())
        _write_once(path, b"\n".join(certificates))
    return path


def find_trusted_files() -> tuple[str, ...]:
    """Return the files of certificates that the user trusts: those in the environment, and the system's."""
    import certifi

    candidates = [os.environ.get(name) for name in TRUST_VARIABLES]
    candidates.append(ssl.get_default_verify_paths().cafile or certifi.where())
    files = []
    for file in candidates:
        if file and file not in files and os.path.isfile(file):
            files.append(file)
    return tuple(files)


@cache
def upstream_context(trusted_files: tuple[str, ...]) -> ssl.SSLContext:
    """Return the TLS context with which the proxy checks the real servers."""
    context = ssl.create_default_context()
    for file in trusted_files:
        context.load_verify_locations(file)
    return context


@cache
def server_context(host: str, folder: Path) -> ssl.SSLContext:
    """Return the TLS context with which the proxy answers as `host`.

    Certificates are kept as files, so that a run makes each one once.
    """
    encoded_host = host.encode().hex()[:_MAX_HOST_IN_FILE_NAME]
    path = folder / f"host-{encoded_host}.pem"
    if not path.exists():
        import trustme

        key, certificate = _key_and_certificate(folder)
        issued = trustme.CA.from_pem(certificate, key).issue_cert(host)
        _write_once(path, issued.private_key_and_cert_chain_pem.bytes())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def _key_and_certificate(folder: Path) -> tuple[bytes, bytes]:
    """Return the authority's private key and certificate, which are made on first use."""
    path = folder / "authority.pem"
    if not path.exists():
        import trustme

        authority = trustme.CA(organization_name="evalkit")
        _write_once(path, authority.private_key_pem.bytes() + _KEY_SEPARATOR + authority.cert_pem.bytes())
    key, _, certificate = path.read_bytes().partition(_KEY_SEPARATOR)
    return key, certificate


def _write_once(path: Path, data: bytes) -> None:
    """Create a file whole or not at all. Where two cases race, both then use the first one's."""
    draft = path.with_suffix(f".{os.urandom(6).hex()}")
    draft.write_bytes(data)
    with suppress(FileExistsError):
        os.link(draft, path)
    draft.unlink()

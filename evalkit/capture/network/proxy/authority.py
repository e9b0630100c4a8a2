"""The run's throw-away certificate authority. It lives in the run's temporary folder alone."""

import os
import ssl
from contextlib import suppress
from functools import cache
from pathlib import Path

# Where curl, Python, Node, Go, git and the AWS tools look for the certificates to trust.
TRUST_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "AWS_CA_BUNDLE"),
)


def bundle(folder: Path, trusted: tuple[str, ...]) -> Path:
    """Our authority, then what the user trusts, which `allow`ed services still need."""
    path = folder / f"trusted-{len(trusted)}.pem"
    if not path.exists():
        _, certificate = _authority(folder)
        _publish(path, b"\n".join([certificate, *(Path(file).read_bytes() for file in trusted)]))
    return path


def trusted_files() -> tuple[str, ...]:
    import certifi

    named = [*map(os.environ.get, TRUST_VARIABLES), ssl.get_default_verify_paths().cafile or certifi.where()]
    return tuple(dict.fromkeys(file for file in named if file and os.path.isfile(file)))


@cache
def upstream_context(trusted: tuple[str, ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for file in trusted:
        context.load_verify_locations(file)
    return context


@cache
def context_for(host: str, folder: Path) -> ssl.SSLContext:
    """Certificates are kept as files, so that a run makes each one once."""
    path = folder / f"host-{host.encode().hex()[:200]}.pem"
    if not path.exists():
        import trustme

        key, certificate = _authority(folder)
        issued = trustme.CA.from_pem(certificate, key).issue_cert(host)
        _publish(path, issued.private_key_and_cert_chain_pem.bytes())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def _authority(folder: Path) -> tuple[bytes, bytes]:
    path = folder / "authority.pem"
    if not path.exists():
        import trustme

        made = trustme.CA(organization_name="evalkit")
        _publish(path, made.private_key_pem.bytes() + b"\0" + made.cert_pem.bytes())
    key, _, certificate = path.read_bytes().partition(b"\0")
    return key, certificate


def _publish(path: Path, data: bytes) -> None:
    """Whole or not at all; where two cases race, both use the first one's."""
    draft = path.with_suffix(f".{os.urandom(6).hex()}")
    draft.write_bytes(data)
    with suppress(FileExistsError):
        os.link(draft, path)
    draft.unlink()

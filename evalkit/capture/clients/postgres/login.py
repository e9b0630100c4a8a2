"""Answers a real server's demand for a password: plain, MD5, or SCRAM with channel binding."""

import hashlib
import hmac
import stringprep
import unicodedata
from base64 import b64decode, b64encode
from ssl import RAND_bytes  # not `os.urandom`, whose draws are the program's

from evalkit.capture.clients.postgres import wire
from evalkit.capture.clients.postgres.server import Security

_OK, _PLAIN, _MD5, _SASL, _SASL_CONTINUE, _SASL_FINAL = 0, 3, 5, 10, 11, 12
_METHODS = {_OK: "none", _PLAIN: "password", _MD5: "md5", _SASL: "scram-sha-256"}
# What must follow each demand, so that a server can neither skip its proof nor change to a weaker method.
_NEXT = {_PLAIN: _OK, _MD5: _OK, _SASL: _SASL_CONTINUE, _SASL_CONTINUE: _SASL_FINAL, _SASL_FINAL: _OK}
_WITHOUT_BINDING = b"SCRAM-SHA-256"
_WITH_BINDING = b"SCRAM-SHA-256-PLUS"
# The OIDs of a certificate's signature, with RSA and with ECDSA, where its digest is not SHA-256.
_DIGESTS = {
    "06092a864886f70d01010c": "sha384",
    "06092a864886f70d01010d": "sha512",
    "06082a8648ce3d040303": "sha384",
    "06082a8648ce3d040304": "sha512",
}
_PROHIBITED_TABLES = ("a1", "c21_c22", "c3", "c4", "c5", "c6", "c7", "c8", "c9")


class Login:
    """One exchange. `certificate` is the server's, where the connection has TLS."""

    def __init__(self, user: str, security: Security, certificate: bytes | None) -> None:
        self._user = user
        self._security = security
        self._certificate = certificate if security.channel_binding != "disable" else None
        self._nonce = b64encode(RAND_bytes(18))
        self._binding = b""
        self._last_code: int | None = None
        self._owed_signature = b""  # by which the server proves that it knows the password

    @property
    def is_done(self) -> bool:
        """Whether the server has let the user in, after every step of its method."""
        return self._last_code == _OK

    def reply(self, demand: bytes) -> bytes | None:
        """Return the answer to an authentication message, if it needs one. Raise OSError to give up."""
        code, data = int.from_bytes(demand[:4]), demand[4:]
        if self._last_code is None:
            self._check_method(code, data.split(b"\0"))
        elif code != _NEXT.get(self._last_code):
            raise OSError("the server's authentication request is out of order")
        self._last_code = code
        if code == _PLAIN:
            return self._password() + b"\0"
        if code == _MD5:
            inner = hashlib.md5(self._password() + wire.to_bytes(self._user)).hexdigest()
            return wire.strings("md5" + hashlib.md5(inner.encode() + data).hexdigest())
        if code == _SASL:
            return self._begin_scram(data.split(b"\0"))
        if code == _SASL_CONTINUE:
            return self._prove(data)
        if code == _SASL_FINAL and not hmac.compare_digest(data, self._owed_signature):
            raise OSError("incorrect server signature")
        return None

    def _check_method(self, code: int, mechanisms: list[bytes]) -> None:
        if code not in _METHODS or (code == _SASL and _WITHOUT_BINDING not in mechanisms):
            raise NotImplementedError("a login that needs more than a password or a certificate")
        can_bind = code == _SASL and _WITH_BINDING in mechanisms and self._certificate
        if self._security.channel_binding == "require" and not can_bind:
            raise OSError("channel binding is required, but the server did not offer it")
        demanded = self._security.require_auth
        is_named = _METHODS[code] in demanded.replace("!", "").split(",")
        if demanded and is_named == demanded.startswith("!"):
            raise OSError(f'authentication method requirement "{demanded}" failed')

    def _password(self) -> bytes:
        password = self._security.password()
        if not password:
            raise OSError("fe_sendauth: no password supplied")
        return wire.to_bytes(password)

    def _begin_scram(self, mechanisms: list[bytes]) -> bytes:
        mechanism = _WITHOUT_BINDING
        head = self._binding = b"y,," if self._certificate else b"n,,"
        if self._certificate and _WITH_BINDING in mechanisms:
            mechanism = _WITH_BINDING
            head = b"p=tls-server-end-point,,"
            self._binding = head + _fingerprint(self._certificate)
        return mechanism + b"\0" + wire.value(head + b"n=,r=" + self._nonce)

    def _prove(self, challenge: bytes) -> bytes:
        fields = {field[:1]: field[2:] for field in challenge.split(b",")}
        if not (b"s" in fields and fields.get(b"i", b"").isdigit()):
            raise OSError("malformed SCRAM message")
        if not fields.get(b"r", b"").startswith(self._nonce):
            raise OSError("invalid SCRAM response (nonce mismatch)")
        password = _normalised(self._password())
        salted = hashlib.pbkdf2_hmac("sha256", password, b64decode(fields[b"s"]), int(fields[b"i"]))
        answer = b"c=" + b64encode(self._binding) + b",r=" + fields[b"r"]
        signed = b",".join([b"n=,r=" + self._nonce, challenge, answer])
        client_key = hmac.digest(salted, b"Client Key", "sha256")
        signature = hmac.digest(hashlib.sha256(client_key).digest(), signed, "sha256")
        server_key = hmac.digest(salted, b"Server Key", "sha256")
        self._owed_signature = b"v=" + b64encode(hmac.digest(server_key, signed, "sha256"))
        return answer + b",p=" + b64encode(bytes(a ^ b for a, b in zip(client_key, signature, strict=True)))


def _fingerprint(certificate: bytes) -> bytes:
    names = [name for oid, name in _DIGESTS.items() if bytes.fromhex(oid) in certificate]
    return hashlib.new(names[0] if names else "sha256", certificate).digest()


def _normalised(password: bytes) -> bytes:
    """Apply SASLprep, as the server did. It takes a password that breaks those rules as it is."""
    kept = (letter for letter in wire.to_text(password) if not stringprep.in_table_b1(letter))
    text = unicodedata.normalize("NFKC", "".join(" " if stringprep.in_table_c12(c) else c for c in kept))
    for table in _PROHIBITED_TABLES:
        if any(map(getattr(stringprep, f"in_table_{table}"), text)):
            return password
    return text.encode() or password

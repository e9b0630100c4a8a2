"""What a replay does with its secrets, beyond what its requests show once they are masked.

A proof stores this. After an edit, a replay that does otherwise is `stale` (`runner/secret_uses.py`).
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import urlsplit

from evalkit.cassette.calls import Call, Cassette, Request
from evalkit.cassette.secrets import contraries
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.fields import fields_in
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Secrecy
from evalkit.cassette.secrets.odd_passwords import ANY_SPELLING
from evalkit.cassette.secrets.stand_ins import (
    FINGERPRINT,
    MARK,
    PLACEHOLDER,
    fingerprint,
    holds_stand_in,
    parse_jwt,
)
from evalkit.cassette.secrets.values import is_switch

SIGNATURES = "signatures"
ESCAPING = "escaping"
HIDDEN_VALUES = "hidden_values"
UNKNOWN = "unknown"  # in place of a digest that would be this machine's, and would help to guess its secret

_SIGNATURE_HEADER = re.compile(r"(.*-)?signature(-input)?|(content-)?digest")
_SIGNED = r"(?i)\b(?:\w*signature|response)="
_AWS_SCOPE = r"Credential=[^/]+/\d+/([^,]+)"
_ADDRESS = r"\w+://[^@?#]+"  # with no login and no query
_SCHEME = r"[A-Za-z][A-Za-z0-9-]* +"


class Uses:
    """Gathers the uses of one case, or of the import."""

    def __init__(self, masker: Masker, odd_stand_ins: set[str], earlier: "Uses | None" = None) -> None:
        self._masker = masker
        self._odd_stand_ins = odd_stand_ins
        self._signatures: set[str] = set(earlier._signatures if earlier else ())
        self._signers: set[str] = set(earlier._signers if earlier else ())
        self._spellings: set[str] = set(earlier._spellings if earlier else ())
        self._unstored: set[str] = set(earlier._unstored if earlier else ())
        self._may_have_unstored: bool = earlier._may_have_unstored if earlier else False
        self._sent_from_files: set[str] = set(earlier._sent_from_files if earlier else ())

    @property
    def credentials(self) -> str | None:
        """A digest of the credentials in the calls whose recording does not say which it held, if any."""
        return _digest(self._unstored) if self._may_have_unstored else None

    def note(self, sent: Request, masked: Request, played: Call) -> None:
        """Hear of a request, as the program made it and as it was matched."""
        if played.match != "exact" or (self._masker.sources and self._masker.sources.is_format_1):
            self._may_have_unstored = True
            if credentials := sorted(self._credentials_in(sent)):
                self._unstored.add(repr([played.engine, urlsplit(played.request.url).path, credentials]))
        is_by_aws_sdk = "botocore" in sys.modules or "amz-sdk-request" in dict(sent.headers)
        for name, value in sent.headers:
            name = name.lower()
            if value.startswith("AWS4-") and is_by_aws_sdk:  # each version of it signs other headers
                self._signers.update(re.findall(_AWS_SCOPE, value))
            elif _SIGNATURE_HEADER.fullmatch(name) or (name == "authorization" and re.search(_SIGNED, value)):
                self._signatures.add(value)
        if not self._masker.known:
            return
        text = request_text(masked)
        if MARK not in text and "Basic " not in text:  # whose stand-in is in base64
            return
        stand_ins = self._masker.known.stand_ins
        self._sent_from_files.update(each for each in self._masker.files.values if stand_ins[each] in text)
        fields = fields_in(self._masker.names, lambda each: each.request(sent))
        self._sent_from_files.update(self._masker.files.values.intersection(field.value for field in fields))
        if not (is_by_aws_sdk and "X-Amz-Signature=" in text):
            self._signatures.update(self._computed(field.value for field in fields))
        for stand_in in self._odd_stand_ins:
            as_sent = "\n".join([request_text(sent), *(field.value for field in fields)])
            spellings = re.findall(re.escape(stand_in) + ANY_SPELLING, as_sent)
            self._spellings.update(f"{masked.url.partition('?')[0]} {each}" for each in spellings)

    def note_signer(self, *parts: str) -> None:
        """Hear of the keys and the scope that a library signs with."""
        sources = self._masker.sources
        for part in map(self._masker.known.replace, parts):
            if holds_stand_in(part) or (part and sources and sources.is_written_down(part)):
                self._signers.add(part)

    def digests(self, cassette: Cassette, *, is_for_cassette: bool) -> dict[str, str]:
        """Return a digest for each kind of use that the case has. A file's secret goes by its place."""
        found = {}
        if self._signatures or self._signers:
            found[SIGNATURES] = _digest(self._signatures | self._signers)
        if self._signatures and (self._masker.files.values or UNKNOWN in self._signatures):
            found[SIGNATURES] = UNKNOWN
        if self._signatures and is_for_cassette and self._may_have_own_key(cassette):
            found[SIGNATURES] = UNKNOWN
        if self._spellings:
            found[ESCAPING] = _digest(self._spellings)
        hidden = contraries.hidden_in(cassette.every_call, self._masker.names)
        if hidden:
            found[HIDDEN_VALUES] = _digest(hidden)
        files = self._masker.files
        for secret in self._sent_from_files:
            place = self._masker.known.stand_ins[secret]
            recorded = cassette.secret_uses.get(place, "")
            digest = files.digest(secret) if is_for_cassette else files.compared(secret, recorded)
            if digest:
                found[place] = digest
        return found

    def _computed(self, values: Iterable[str]) -> Iterator[str]:
        """Yield the credentials that matching knows only by their presence, or by their claims."""
        for value in values:
            masked = self._masker.known.replace(value)
            masked = self._masker.known.stand_ins.get(value, masked)
            if ".unseen__" in masked:
                yield UNKNOWN
            elif ".computed__" in masked or self._is_signed_here(value):
                yield value

    def _is_signed_here(self, value: str) -> bool:
        """Say whether a value is a token that the program has signed, with a key that it does not name."""
        token = parse_jwt(value)
        if token is None or holds_stand_in(value) or value in self._masker.files.values:
            return False
        if self._masker.sources and self._masker.sources.is_written_down(value):
            return False
        head, _ = token
        return "kid" not in head or str(head.get("alg")).startswith("HS")

    def _credentials_in(self, sent: Request) -> Iterator[str]:
        """Yield the frames and the names of a request's credentials, in words that hold on any machine."""
        yield from (match[0] for match in PLACEHOLDER.finditer(request_text(sent)))
        for name, value in sent.headers:
            scheme = name.lower().endswith("authorization") and re.match(_SCHEME, value)
            if scheme:
                yield f"{name.lower()} {scheme[0]}"
        for field in fields_in(self._masker.names, lambda each: each.request(sent)):
            if field.secrecy >= Secrecy.YES or field.value in self._masker.known or MARK in field.value:
                yield f"{field.name.lower()}={self._identity_of(field.value)}"

    def _identity_of(self, value: str) -> str:
        known, sources = self._masker.known, self._masker.sources
        if value in self._masker.files.values:
            return known.stand_ins[value]
        if sources and sources.is_written_down(value):
            return value
        return re.sub(FINGERPRINT, "", known.replace(value)) if holds_stand_in(value) else "computed"

    def _may_have_own_key(self, cassette: Cassette) -> bool:
        """Say whether the program has read anything that neither the project nor the cassette shows."""
        sources = self._masker.sources
        if sources is None or sources.may_be_unseen or sources.has_read_own_file():
            return True
        stored = "\n".join(request_text(call.request) for call in cassette.every_call)
        names = {*cassette.variables_set, *(cassette.startup or cassette).variables_set}
        for value in filter(None, map(os.environ.get, names)):
            is_no_key = MARK in value or is_switch(value) or re.fullmatch(_ADDRESS, value)
            if not (is_no_key or value in stored or sources.is_written_down(value)):
                return True
        return False


def rests_on_code(digests: Mapping[str, str]) -> bool:
    """Say whether any of these digests is compared only once the code has changed."""
    return any(MARK not in kind for kind in digests)


def _digest(texts: Iterable[str]) -> str:
    return fingerprint(repr(sorted(texts)))

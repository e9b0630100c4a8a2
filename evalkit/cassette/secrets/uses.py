"""What a replay does with its secrets, beyond what its requests show once they are masked.

A proof stores this. After an edit, a replay that does otherwise is `stale` (`runner/secret_uses.py`).
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets import contraries
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.fields import fields_in
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import words_of
from evalkit.cassette.secrets.odd_passwords import ANY_SPELLING
from evalkit.cassette.secrets.stand_ins import MARK, fingerprint, holds_stand_in, parse_jwt

SIGNATURES = "signatures"
ESCAPING = "escaping"
HIDDEN_VALUES = "hidden_values"
UNKNOWN = "unknown"  # in place of a digest that would be this machine's, and would help to guess its secret

_SIGNATURE_HEADER = re.compile(r"(.*-)?signature(-input)?|(content-)?digest")
_SIGNED = r"(?i)\b(?:\w*signature|response)="
_AWS_SCOPE = r"Credential=[^/]+/\d+/([^,]+)"
_COMPARISON = r"[^-]>|<|[=!]=|\bif\b|\.(startswith|endswith|match|search|includes)\("


class Uses:
    """Gathers the uses of one case, or of the import."""

    def __init__(self, masker: Masker, odd_stand_ins: set[str], earlier: "Uses | None" = None) -> None:
        self._masker = masker
        self._odd_stand_ins = odd_stand_ins
        self._signatures: set[str] = set(earlier._signatures if earlier else ())
        self._signers: set[str] = set(earlier._signers if earlier else ())
        self._spellings: set[str] = set(earlier._spellings if earlier else ())
        self._sent_from_files: set[str] = set(earlier._sent_from_files if earlier else ())

    def note(self, sent: Request, masked: Request) -> None:
        """Hear of a request, as the program made it and as it was matched."""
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
        if MARK not in text:
            return
        stand_ins = self._masker.known.stand_ins
        self._sent_from_files.update(each for each in self._masker.files.values if stand_ins[each] in text)
        fields = fields_in(self._masker.names, lambda each: each.request(sent))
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

    def digests(self, calls: Sequence[Call], *, is_for_cassette: bool) -> dict[str, str]:
        """Return a digest for each kind of use that the case has. A file's secret goes by its place."""
        found = {}
        if self._signatures and (self._masker.files.values or UNKNOWN in self._signatures):
            found[SIGNATURES] = UNKNOWN
        elif self._signatures or self._signers:
            found[SIGNATURES] = _digest(self._signatures | self._signers)
        if self._spellings:
            found[ESCAPING] = _digest(self._spellings)
        if contraries.hidden_in(calls, self._masker.names):
            found[HIDDEN_VALUES] = _digest(self._rules())
        for secret in self._sent_from_files:
            if not is_for_cassette or self._masker.files.is_in_git(secret):
                found[self._masker.known.stand_ins[secret]] = fingerprint(secret)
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

    def _rules(self) -> Iterator[str]:
        """Yield the lines of code that compare a hidden field, since no stand-in finds `== "Oslo"`."""
        names = [f"_{'_'.join(words)}_" for words in self._masker.names.named]
        for _, code in self._masker.sources.code() if self._masker.sources else ():
            for line in filter(re.compile(_COMPARISON).search, code.splitlines()):
                words = f"_{'_'.join(words_of(line))}_"
                if any(name in words for name in names):
                    yield line.strip()


def _digest(texts: Iterable[str]) -> str:
    return fingerprint(repr(sorted(texts)))

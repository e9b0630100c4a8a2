"""Stand-ins have the shapes that real clients check, so a replay needs no key."""

import base64
import gzip
import json
import re
import zlib
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from support.model_replies import completion
from support.server import Response, Server

from evalkit.cassette.secrets.throwaway_keys import keys_for, kind_of

PROGRAM = (Path(__file__).with_name("programs") / "sdks.py").read_text("utf-8")
NAMES = re.findall(r"^def (\w+)\(\)", PROGRAM, re.MULTILINE)
NO_LOOK_UPS = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
PKCS8, TRADITIONAL = serialization.PrivateFormat.PKCS8, serialization.PrivateFormat.TraditionalOpenSSL


def pem(key, form=PKCS8):
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def s3_object(body, **headers):
    checksum = base64.b64encode(zlib.crc32(body).to_bytes(4)).decode()
    return lambda _: Response(body, headers={"x-amz-checksum-crc32": checksum, **headers})


ROUTES = {
    "/b/compressed": s3_object(gzip.compress(b"green tea", mtime=12345), **{"Content-Encoding": "gzip"}),
    "/b/password": s3_object(b'{"password": "planted1Aa2Bb"}'),
    "/token": lambda _: {"access_token": "ya29.planted3Cc4Dd", "expires_in": 3600},
    "/files": lambda _: ["a"],
    "/chat/completions": lambda _: Response(completion("hello"), headers={"openai-organization": "planted"}),
}


@pytest.mark.large
def test_boto3_google_auth_and_openai_record_and_replay_with_no_key(project):
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in NAMES])
    private_key = pem(rsa.generate_private_key(65537, 2048))
    with Server(ROUTES) as server:
        account = {
            "private_key": private_key,
            "client_email": "svc@a.example",
            "token_uri": server.url + "/token",
        }
        key_file = project.write("account.json", json.dumps(account))
        keys = {
            "AWS_ACCESS_KEY_ID": "AKIAPLANTED2345QRSTU",
            "AWS_SECRET_ACCESS_KEY": "planted5Ee6Ff/7Gg8Hh",
            "GCP_ACCOUNT": json.dumps(account),
            "GOOGLE_APPLICATION_CREDENTIALS": str(key_file),
            "OPENAI_API_KEY": "sk-planted9Ii0Jj",
            "OPENAI_ORG_ID": "org-planted",
            "STORAGE_ACCOUNT_KEY": base64.b64encode(b"planted".ljust(64, b"\x93")).decode(),
        }
        env = {"URL": server.url} | NO_LOOK_UPS
        project.evalkit("record", "--keep-going", env=env | keys)
    key_file.unlink()
    project.evalkit("accept", env=env)
    project.evalkit("lint", env=env | keys)

    stored = "".join(path.read_text("utf-8") for path in project.root.glob("cassettes/s/*"))
    assert "planted" not in stored.lower()
    assert private_key.splitlines()[5] not in stored
    assert "assertion=__SECRET_assertion." in stored
    assert "AWS4-HMAC-SHA256 __SECRET_AWS_ACCESS_KEY_ID__ (not matched)" in stored

    project.edit("app.py", 'scopes=["s"]))\n\n\ndef openai', 'scopes=["other"]))\n\n\ndef openai')
    assert (
        project.cases("check", "--case=google_from_a_file", env=env, status=2)["google_from_a_file"][
            "verdict"
        ]
        == "stale"
    )


@pytest.mark.parametrize(
    ("make", "form"),
    [
        (lambda: rsa.generate_private_key(65537, 1024), PKCS8),
        (lambda: rsa.generate_private_key(65537, 1024), TRADITIONAL),
        (lambda: ec.generate_private_key(ec.SECP256R1()), PKCS8),
        (lambda: ec.generate_private_key(ec.SECP256R1()), TRADITIONAL),
        (ed25519.Ed25519PrivateKey.generate, PKCS8),
    ],
)
def test_a_throw_away_key_is_of_the_kind_that_it_stands_for(make, form):
    key = make()
    first, *body, last = pem(key, form).splitlines()
    (throw_away,) = keys_for(f"__SECRET_key.{kind_of(''.join(body))}__").values()
    loaded = serialization.load_pem_private_key(f"{first}\n{throw_away}\n{last}\n".encode(), None)
    assert type(loaded) is type(key)

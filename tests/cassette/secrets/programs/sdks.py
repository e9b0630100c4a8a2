"""Real SDKs that parse their keys, sign with them, and verify what they get."""

import base64
import json
import os

URL = os.environ["URL"]


def s3_object(key):
    import boto3

    client = boto3.client("s3", region_name="us-east-1", endpoint_url=URL)
    return len(client.get_object(Bucket="b", Key=key)["Body"].read()) > 0


def s3_compressed():
    return s3_object("compressed")


def s3_with_a_password():
    return s3_object("password")


def google(credentials):
    from google.auth.transport.requests import AuthorizedSession

    # This would look something up at Google itself.
    type(credentials)._maybe_start_regional_access_boundary_refresh = lambda *_, **__: None
    return AuthorizedSession(credentials).get(URL + "/files").json()


def google_from_a_variable():
    from google.oauth2.service_account import Credentials

    return google(Credentials.from_service_account_info(json.loads(os.environ["GCP_ACCOUNT"]), scopes=["s"]))


def google_from_a_file():
    from google.oauth2.service_account import Credentials

    path = os.environ["GOOGLE_APPLICATION_CREDENTIALS"]
    return google(Credentials.from_service_account_file(path, scopes=["s"]))


def openai_chat():
    from openai import OpenAI

    reply = OpenAI(base_url=URL).chat.completions.create(
        model="m", messages=[{"role": "user", "content": "hi"}]
    )
    return reply.choices[0].message.content


def key_in_base64():
    return len(base64.b64decode(os.environ["STORAGE_ACCOUNT_KEY"], validate=True))


def run(name):
    return globals()[name]()

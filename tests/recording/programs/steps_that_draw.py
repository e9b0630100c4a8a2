"""Each case's input names a function here. It has a step that stays, and one whose `WORD` is edited."""

import hashlib
import os
import random
import secrets
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

WORD = "old"
CASE = ""


def run(name):
    global CASE
    CASE = name
    return globals()[name]()


def post(step, headers=None, **body):
    return requests.post(f"{os.environ['URL']}/{CASE}/{step}", json=body, headers=headers).json()


def new_id():
    return str(uuid.uuid4())


def an_id_and_an_example():
    return [post("kept", tag=new_id(), example=random.random()), post("edited", word=WORD)]


def the_edit_comes_first():
    key, tag = new_id(), uuid.uuid4().hex[:8]
    return [post("edited", word=WORD, once=key), post("kept", tag=tag, example=random.random())]


def keys_in_headers():
    kept = post("kept", {"Idempotency-Key": new_id()}, tag=new_id())
    return [kept, post("edited", {"Idempotency-Key": new_id()}, word=WORD)]


def a_session():
    session = new_id()
    return [post("kept", session=session), post("edited", session=session, word=WORD, once=new_id())]


def a_chain():
    first = post("edited", word=WORD, once=new_id())
    second = post("second", word=first["word"], once=new_id())
    return [post("third", word=second["word"], once=new_id()), post("kept", tag=new_id())]


def in_threads():
    def step(name):
        return post(name, word=WORD if name == "edited" else "", once=new_id())

    with ThreadPoolExecutor() as pool:
        return list(pool.map(step, ["kept", "edited"]))


def a_kept_id_as_a_key():
    key = new_id()
    return [post("first", tag=key), post("edited", {"Idempotency-Key": key}, word=WORD)]


def a_key_from_random():
    first = post("first", example=random.random())
    return [first, post("edited", {"Idempotency-Key": str(random.random())}, word=WORD)]


def a_uuid_from_random():
    kept = post("kept", example=random.random())
    return [kept, post("edited", word=WORD, once=str(uuid.UUID(int=random.getrandbits(128))))]


def a_key_of_unknown_make():
    return [post("kept"), post("edited", {"Idempotency-Key": secrets.token_hex()}, word=WORD)]


def a_nonce_from_random():
    first = post("first", example=random.random())
    return [first, post("edited", word=WORD, once="".join(random.choices("abcdef012345", k=12)))]


def a_short_nonce_by_name():
    return [post("first", example=random.random()), post("edited", word=WORD, nonce=random.randrange(10**5))]


def a_request_id_from_random():
    first = post("first", example=random.random())
    return [first, post("edited", {"X-Request-Id": str(random.random())}, word=WORD)]


def a_nonce_from_a_kept_id():
    tag = new_id()
    return [post("first", tag=tag), post("edited", word=WORD, once=hashlib.sha256(tag.encode()).hexdigest())]


def a_constant_like_a_nonce():
    return [post("kept", example=random.random()), post("edited", word=WORD, model="small-20260101")]


def signed_by_a_library():
    request = AWSRequest("POST", os.environ["URL"])
    SigV4Auth(Credentials("made", "up"), "s3", "north").add_auth(request)
    kept = post("kept", today=str(date.today()))
    return [kept, post("edited", {"X-Amz-Date": request.headers["X-Amz-Date"]}, word=WORD)]


def signed_by_hand():
    return [post("kept"), post("edited", {"Signature": str(time.time())}, word=WORD)]


def dated_and_signed_by_hand():
    first = post("first", today=str(date.today()))
    return [first, post("edited", {"Signature": str(time.time())}, word=WORD)]

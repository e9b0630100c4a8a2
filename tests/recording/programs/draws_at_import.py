import os
import random
import uuid
from datetime import date

import requests

WORD = "old"
SESSION = str(uuid.uuid4())
TAG = str(uuid.uuid4())


def post(step, **body):
    return requests.post(f"{os.environ['URL']}/import/{step}", json=body).json()


post("kept", session=SESSION, example=random.random(), today=str(date.today()))
post("edited", session=SESSION, word=WORD, once=str(uuid.uuid4()))


def run(_):
    return [post("tagged", tag=TAG), post("case", session=SESSION, word=WORD)]

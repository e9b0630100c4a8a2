"""Samples a model several times, takes a vote, and has the model explain the winner."""

import json
import os
from collections import Counter
from urllib.request import Request, urlopen

MODEL = os.environ["MODEL_URL"]
SAMPLES = 3


def sample(prompt, temperature):
    body = {"model": "small", "temperature": temperature, "messages": [{"role": "user", "content": prompt}]}
    headers = {"Content-Type": "application/json", "User-Agent": "voter/1.0"}
    request = Request(f"{MODEL}/complete", data=json.dumps(body).encode(), headers=headers)
    with urlopen(request, timeout=10) as response:
        return json.load(response)["text"]


def run(question):
    topic = sample(f"Name the topic of: {question}", 0.0)
    level = sample(f"Say how hard this is: {question}", 0.0)
    votes = Counter()
    for _ in range(SAMPLES):
        answer = sample(f"Answer in a word: {question}", 0.8)
        votes[answer] += 1
    winner, count = votes.most_common(1)[0]
    return {"topic": topic, "level": level, "answer": winner, "sure": count * 2 > SAMPLES}

import os

import dspy

dspy.configure(lm=dspy.LM("openai/gpt-4o-mini", api_base=os.environ["OPENAI_API_BASE"]))
reply = dspy.ChainOfThought(dspy.Signature("question -> answer", "Answer briefly."))


def run(question):
    return reply(question=question).answer

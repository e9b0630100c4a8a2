from litellm import completion


def run(question):
    messages = [{"role": "system", "content": "Answer briefly."}, {"role": "user", "content": question}]
    return completion(model="openai/gpt-4o-mini", messages=messages)

import json
from typing import Any

from config import URL
from openai import OpenAI
from tool import MODEL, PROMPT, look_up, present

client = OpenAI(base_url=f"{URL}/v1")
PARAMETERS = {"type": "object", "properties": {"topic": {"type": "string"}}, "required": ["topic"]}
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": PARAMETERS}}]


def run(question: str) -> Any:
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
    while True:
        message = (
            client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS).choices[0].message
        )
        if not message.tool_calls:
            return present(message.content)
        messages.append(message)
        for call in message.tool_calls:
            found = look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": found})

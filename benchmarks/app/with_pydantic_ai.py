from typing import Any

from config import URL
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from tool import MODEL, PROMPT, look_up, present

model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=f"{URL}/v1"))
agent = Agent(model, instructions=PROMPT, tools=[look_up])


def run(question: str) -> Any:
    return present(agent.run_sync(question).output)

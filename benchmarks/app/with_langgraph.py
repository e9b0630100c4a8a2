from typing import Any

from config import URL
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from tool import MODEL, PROMPT, look_up, present

agent = create_agent(ChatOpenAI(model=MODEL, base_url=f"{URL}/v1"), tools=[look_up], system_prompt=PROMPT)


def run(question: str) -> Any:
    return present(
        agent.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].content
    )

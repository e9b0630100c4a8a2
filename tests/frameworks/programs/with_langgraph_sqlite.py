import sqlite3

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver


def forecast(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


memory = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
agent = create_agent("openai:gpt-4o-mini", [forecast], system_prompt="Answer briefly.", checkpointer=memory)


def run(question):
    state = {"messages": [{"role": "user", "content": question}]}
    return agent.invoke(state, {"configurable": {"thread_id": "1"}})

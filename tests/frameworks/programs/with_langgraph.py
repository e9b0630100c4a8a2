from langchain.agents import create_agent


def forecast(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


agent = create_agent("openai:gpt-4o-mini", tools=[forecast], system_prompt="Answer briefly.")


def run(question):
    return agent.invoke({"messages": [{"role": "user", "content": question}]})

from pydantic_ai import Agent

agent = Agent("openai:gpt-4o-mini", instructions="Answer briefly.")


@agent.tool_plain
def forecast(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


def run(question):
    return agent.run_sync(question).output

from agents import Agent, Runner, function_tool


@function_tool
def forecast(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


agent = Agent(name="Forecaster", instructions="Answer briefly.", tools=[forecast])


async def run(question):
    result = await Runner.run(agent, question)
    return result.final_output

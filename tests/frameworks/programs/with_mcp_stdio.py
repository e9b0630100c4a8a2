import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def run(question):
    async with MCPServerStdio({"command": sys.executable, "args": ["mcp_server.py"]}) as server:
        agent = Agent(name="Forecaster", instructions="Answer briefly.", mcp_servers=[server])
        result = await Runner.run(agent, question)
    return result.final_output

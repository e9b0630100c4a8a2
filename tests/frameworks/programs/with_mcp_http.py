import os

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def run(question):
    async with MCPServerStreamableHttp({"url": os.environ["MCP_URL"]}) as server:
        agent = Agent(name="Forecaster", instructions="Answer briefly.", mcp_servers=[server])
        result = await Runner.run(agent, question)
    return result.final_output

import sys

from mcp.server import MCPServer

server = MCPServer("Weather")


@server.tool()
def forecast(city: str) -> str:
    """Give the weather in a city."""
    return f"Rain in {city}."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()

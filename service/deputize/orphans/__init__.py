"""Finding the MCP servers that hosts leak, and ending them."""

"""The service: `/mcp` for coordinators and `/api` for people, on loopback."""

"""The task engine. Every tool, command and window is a view of it."""

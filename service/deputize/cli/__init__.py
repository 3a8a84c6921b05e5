"""The commands. Each parses, calls a library and prints."""

"""Paths, settings, secrets, processes and files: the only code that branches on the OS."""

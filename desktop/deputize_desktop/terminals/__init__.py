"""Showing a terminal, and typing into it."""

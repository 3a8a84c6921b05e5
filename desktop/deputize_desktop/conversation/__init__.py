"""A task's conversation: its transcript, and the box that adds to it."""

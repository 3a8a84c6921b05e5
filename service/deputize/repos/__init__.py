"""The user's files: what a run changed in them, copies to work in, and landing or undoing that work."""

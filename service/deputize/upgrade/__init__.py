"""Bringing files that an earlier release stored up to date. Each module runs, and is imported, once."""

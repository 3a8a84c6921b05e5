"""Attaching to MCP hosts: what each needs, and editing their files without touching anything else."""

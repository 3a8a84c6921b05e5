"""Editors for the hosts' file formats. They splice text, so every other byte stays."""

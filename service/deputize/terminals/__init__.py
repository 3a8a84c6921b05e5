"""Pseudo-terminals that the service owns, and what they show."""

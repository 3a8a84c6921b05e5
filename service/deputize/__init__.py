"""Deputize lets the coding agent you use hand work to any other."""

__version__ = "0.1.0"

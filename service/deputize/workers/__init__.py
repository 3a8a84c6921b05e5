"""The agents that do the work: one small protocol, and one adapter per agent."""

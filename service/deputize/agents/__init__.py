"""The agents that do the work: what is known of each, and a session with one."""

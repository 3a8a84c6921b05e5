"""How a worker or a check becomes a process."""

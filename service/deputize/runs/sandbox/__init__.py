"""What a run may reach inside the OS sandbox. `launch` holds it to that."""

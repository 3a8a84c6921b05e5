"""Reading a task's changes, and commenting on them."""

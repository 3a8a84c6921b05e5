"""Evidence of what a run changed: snapshots of a working folder, their differences, and who made them."""

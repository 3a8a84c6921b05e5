"""Where a task works, what it changed there, and how those changes are applied and undone.

Every call in this package blocks, and any number may run at once. `checkouts.py` is the way in.
"""

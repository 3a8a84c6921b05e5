"""Tasks, from being accepted to being applied. `service.py` is the only way in."""

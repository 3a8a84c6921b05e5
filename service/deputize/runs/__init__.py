"""One run of one worker. `runner.py` tells its whole story."""

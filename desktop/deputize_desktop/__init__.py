"""The tray app: a client of the service that holds no task state of its own."""

"""The records and client of the service's `/api`, for the command line and the desktop."""

"""The stdio relay. One runs per host window, so it imports no SDK, Qt or CLI framework."""

"""Building the packages that people download."""

"""The task database. It records, decides nothing and calls nobody."""

"""One reader per shell. Each finds the commands, redirections and variables in a script."""

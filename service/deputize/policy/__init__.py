"""What a worker may do. Pure decisions: an action in, a verdict out."""

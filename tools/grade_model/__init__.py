"""Training the default grade model on the tables of graded patients."""

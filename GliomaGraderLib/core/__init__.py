"""Errors, vocabulary, geometry, drawn regions, options and the result."""

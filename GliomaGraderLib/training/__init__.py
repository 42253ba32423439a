"""Recipes, validation, evaluation and their reports."""

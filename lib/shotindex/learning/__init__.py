"""Classifiers and their validation, on plain arrays."""

"""The files that people hand in and take away."""

"""Accuracy and speed beside peers. Run a module with `python -m benchmarks.NAME --data FOLDER`."""

"""Presets and Spark settings, installed as `shotindex.conf`."""

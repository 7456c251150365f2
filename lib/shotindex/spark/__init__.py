"""The distributed stages and the tables. Only this package imports pyspark."""

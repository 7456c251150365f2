# Databricks notebook source
# MAGIC %md
# MAGIC # Quick start
# MAGIC From labelled clips to scored shots. The clips are synthetic, so that this runs anywhere.
# MAGIC `FOLDER` must be a place that the executors can read too, such as a volume.

# COMMAND ----------

import os
from pathlib import Path

from shotindex import Index
from shotindex.media.synthetic import write_demo

FOLDER = Path(os.environ.get("SHOTINDEX_DEMO", "build/notebooks")).absolute()
labels = write_demo(FOLDER, clips=18)
index = Index(None, FOLDER / "index")  # None takes the notebook's own Spark session

# COMMAND ----------

# MAGIC %md
# MAGIC `run` finds the shots, trains a detector for each concept, scores every shot and measures
# MAGIC average precision on the test labels. Run it again, and it does only what is new.

# COMMAND ----------

index.run(FOLDER / "clips", labels, preset="attention").toPandas()

# COMMAND ----------

# MAGIC %md
# MAGIC Any rows of `scores` can be shown as pictures, with their boxes and saliency.

# COMMAND ----------

index.gallery(index.sql("SELECT * FROM scores ORDER BY probability DESC"), limit=12)

# COMMAND ----------

index.curves()

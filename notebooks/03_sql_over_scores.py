# Databricks notebook source
# MAGIC %md
# MAGIC # SQL over scores
# MAGIC On the index that the quick start made. After `register`, `%sql` cells see the tables too.

# COMMAND ----------

import os
from pathlib import Path

from shotindex import Index

FOLDER = Path(os.environ.get("SHOTINDEX_DEMO", "build/notebooks")).absolute()
index = Index(None, FOLDER / "index")
index.register()
index.status().toPandas()

# COMMAND ----------

# MAGIC %md
# MAGIC The best shots of one concept. A parameter keeps any name from being read as SQL.

# COMMAND ----------

concept = index.table("evaluations").first().concept
query = "SELECT * FROM scores WHERE concept = :concept ORDER BY score DESC"
index.gallery(index.sql(query, {"concept": concept}), limit=8)

# COMMAND ----------

# MAGIC %md
# MAGIC Screen time in each programme, from `segments`, which joins adjacent detections.

# COMMAND ----------

index.sql("""
    SELECT media, concept, SUM(end_s - start_s) AS seconds
    FROM segments GROUP BY media, concept ORDER BY seconds DESC LIMIT 10
""").toPandas()

# COMMAND ----------

# MAGIC %md
# MAGIC The shots that the detectors are least sure of, which are the ones worth labelling.

# COMMAND ----------

index.gallery(index.sql("SELECT * FROM scores ORDER BY ABS(probability - 0.5)"), limit=8)

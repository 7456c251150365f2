"""Builds the wheel. With SHOTINDEX_BARE=1 it is for clusters: without Spark and the app's needs."""

import os

from setuptools import find_packages, setup

# One exact pair: a newer delta-spark may name a jar that Maven does not have for this Spark.
SPARK = ["pyspark==4.3.0", "delta-spark==4.5.0"]
# For `serve`, which no cluster runs.
APP = ["deltalake>=1.1", "fastapi>=0.115.3", "uvicorn>=0.30"]
# The oldest numpy, pandas, pyarrow, scikit-learn and scipy are those of locks/spark-3.5.in.
LIBRARIES = [
    "av>=19.2,<20",  # each major version breaks something
    "filelock>=3.14",
    "fsspec>=2024.6",
    "huggingface-hub>=0.25",
    "jinja2>=3.1",
    "numba>=0.61",
    "numpy>=1.23.5",
    "onnx>=1.16",
    "onnxruntime>=1.23",
    "opencv-python-headless>=4.11,!=4.13.0.90",
    "openpyxl>=3.1.3",
    "opentimelineio>=0.18.1",
    "pandas>=1.5.3,<3",  # PySpark warns against pandas 3
    "pi-heif>=1.0",
    "pillow>=11.3",
    "platformdirs>=4",
    "pyarrow>=14.0.1",
    "pydantic>=2.7",
    "rawpy>=0.21",
    "rich>=13.7",
    "safetensors>=0.4.3",
    "scikit-learn>=1.3",
    "scipy>=1.11.1",
    "threadpoolctl>=3.5",
    "tokenizers>=0.20,<1",  # transformers, which many runtimes have, refuses 1.0
    "typer>=0.37",
    "webencodings>=0.5",
]
DEV = [
    "build",
    "duckdb",
    "flask",
    "flask-cors",
    "import-linter",
    "ipykernel",
    "jupytext",
    "moto[s3]",
    "mypy",
    "nbconvert",
    "otio-cmx3600-adapter",
    "pillow-heif",  # writes the HEIC pictures that the tests read
    "playwright",
    "pyspark[connect]",
    "pytest",
    "pytrec-eval-terrier",
    "ruff",
    "setuptools",
    "timecode",
    "uv",
    "webvtt-py",
]
BENCH = ["faiss-cpu", "psutil", "scikit-image", "torch", "tqdm", "transformers"]

setup(
    name="shotindex",
    version="0.2.0",
    description="Learn a detector per concept and score every shot of a video archive, on Spark",
    python_requires=">=3.11",  # as on clusters with Spark 3.5; .python-version is for the rest
    package_dir={"": "lib", "shotindex.conf": "conf"},
    packages=[*find_packages("lib"), "shotindex.conf"],
    package_data={
        "": ["py.typed", "sql/*.sql", "presets/*.toml", "*.conf", "*.safetensors"],
        "shotindex.app": ["static/*"],
        "shotindex.report": ["templates/*", "shared/*"],
    },
    install_requires=LIBRARIES if os.environ.get("SHOTINDEX_BARE") else LIBRARIES + SPARK + APP,
    extras_require={"dev": DEV, "bench": BENCH},
    entry_points={"console_scripts": ["shotindex = shotindex.cli:main"]},
)

PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin
BENCHMARKS ?= svm words attention granular classic deep ingest weak_labels trecvid

.PHONY: demo test test-cluster test-download test-oldest lint dist notebooks bench bench-scale clean

demo: .venv/installed
	@echo "The clips are synthetic: drawn shapes moving over drawn landscapes."
	@test -f build/demo/labels.csv || $(BIN)/python -c \
		"import pathlib, shotindex.media.synthetic as s; s.write_demo(pathlib.Path('build/demo'))"
	$(BIN)/shotindex run build/demo/clips --labels build/demo/labels.csv --index build/demo/index \
		--report build/demo/report.html

test: .venv/installed-dev
	$(BIN)/pytest -q

test-cluster: dist
	$(BIN)/pytest -q -m cluster

test-download: .venv/installed-dev
	$(BIN)/pytest -q -m download

# The tests on the oldest versions that setup.py allows.
test-oldest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python 3.11 build/oldest
	$(BIN)/uv pip compile --quiet --python build/oldest --resolution lowest-direct \
		--extra deep setup.py > build/oldest/pins.txt
	$(BIN)/uv pip install --quiet --python build/oldest --constraint build/oldest/pins.txt \
		--editable ".[deep,dev]"
	NUMBA_CACHE_DIR=$(CURDIR)/build/oldest/numba build/oldest/bin/pytest -q

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel, the same without Spark among its requirements, and the package for --py-files.
dist: .venv/installed-dev
	rm -rf dist build/lib
	SHOTINDEX_BARE=1 $(BIN)/python -m build --quiet --wheel --outdir dist/bare
	$(BIN)/python -m build --quiet --wheel --outdir dist
	cp dist/shotindex-*.whl dist/shotindex.zip

# Jupyter opens the sources as they are. These copies show the prose without Databricks' markers.
notebooks: .venv/installed-dev
	mkdir -p build/notebooks
	for file in notebooks/*.py; do \
		perl -0pe 's/# (COMMAND -+\n|Databricks notebook source)\n# MAGIC %md/# %% [markdown]/g;' \
			-e 's/# COMMAND -+\n/# %%/g; s/# MAGIC /# /g' $$file | $(BIN)/jupytext \
			--from py:percent --to ipynb --output build/$${file%.py}.ipynb || exit; done

bench: .venv/installed-bench
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name --data $(DATA) || exit; done
	$(BIN)/python -m benchmarks.deep_speed --pictures $(DATA)/voc2007/images
	$(BIN)/python -m benchmarks.labels

bench-scale: .venv/installed-bench
	for name in scale growth end_to_end commands kills; do \
		$(BIN)/python -m benchmarks.$$name --data $(DATA) || exit; done

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[deep,dev]"
	touch $@ .venv/installed

# PySceneDetect would bring a second OpenCV. VLFeat comes from the system: libvlfeat-dev on Debian.
.venv/installed-bench: .venv/installed-dev
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/pip install --quiet --no-deps scenedetect
	touch $@

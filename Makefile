VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
# Spark 3.5 and 4.0 run on neither today's Python nor today's Java.
OLD_VERSION := 3.11
export OLD_JAVA ?= $(firstword $(wildcard /usr/lib/jvm/java-17-*))
DATA ?= ../shared/data
BIN := .venv/bin
LOCK := locks/default.txt
NEWEST := 4.3
SPARKS := 3.5 4.0 $(NEWEST)
COMPILE := $(BIN)/uv pip compile --quiet --upgrade --no-header --no-annotate
python_for = $(if $(filter $(NEWEST),$1),$(VERSION),$(OLD_VERSION))
BENCHMARKS ?= svm scikit words attention granular classic deep archive ingest odd_footage weak_labels trecvid

.PHONY: demo lock test test-spark test-arrays test-slow test-download test-sparks test-spark-3.5 lint dist notebooks bench bench-scale clean

demo: .venv/installed
	@echo "The clips are synthetic: drawn shapes moving over drawn landscapes."
	@test -f build/demo/labels.csv || $(BIN)/python -c \
		"import pathlib, shotindex.media.synthetic as s; s.write_demo(pathlib.Path('build/demo'))"
	$(BIN)/shotindex run build/demo/clips --labels build/demo/labels.csv --index build/demo/index \
		--report build/demo/report.html
	@echo "To search, watch and teach in a browser, run this and open the address that it prints:"
	@echo "    $(BIN)/shotindex serve --index build/demo/index"

# Take today's versions of everything, and run the checks on them. Commit the locks if they pass.
lock: .venv/installed-dev
	$(COMPILE) --python-version $(VERSION) --universal --extra dev setup.py --output-file $(LOCK)
	$(MAKE) $(SPARKS:%=lock-%)
	.ci/run
	$(MAKE) test-sparks

lock-%: .venv/installed-dev
	SHOTINDEX_BARE=1 $(COMPILE) --python-version $(call python_for,$*) --no-cache setup.py \
		locks/spark-$*.in --output-file locks/spark-$*.txt

test: test-spark test-arrays

test-spark: .venv/installed-dev
	$(BIN)/pytest -q tests/spark

test-arrays: .venv/installed-dev
	$(BIN)/pytest -q --ignore tests/spark

test-slow: dist
	$(BIN)/pytest -q -m slow

test-download: .venv/installed-dev
	$(BIN)/pytest -q -m download

# The bare wheel on each version of Spark, in a session of the user's and through Connect.
test-sparks: $(SPARKS:%=spark-%)
	$(BIN)/pytest -q -m sparks

test-spark-3.5: spark-3.5
	$(BIN)/pytest -q -m sparks -k short_job tests/spark/test_sparks.py

spark-%: dist
	$(BIN)/uv venv --quiet --allow-existing --python $(call python_for,$*) build/$@
	$(BIN)/uv pip sync --quiet --python build/$@ --build-constraint $(LOCK) locks/$@.txt
	$(BIN)/uv pip install --quiet --python build/$@ --reinstall-package shotindex dist/bare/*.whl

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The wheel, the same without Spark among its requirements, and the package for --py-files.
dist: .venv/installed-dev
	rm -rf dist build/lib
	SHOTINDEX_BARE=1 $(BIN)/python -m build --quiet --no-isolation --wheel --outdir dist/bare
	$(BIN)/python -m build --quiet --no-isolation --wheel --outdir dist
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
	for name in scale growth end_to_end commands app; do \
		$(BIN)/python -m benchmarks.$$name --data $(DATA) || exit; done
	$(BIN)/python -m benchmarks.kills --processes

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Packages are built by the locked setuptools too, and not by whichever is newest.
.venv/installed: setup.py $(LOCK) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint $(LOCK) setuptools
	$(BIN)/pip install --quiet --constraint $(LOCK) --no-build-isolation --use-pep517 --editable .
	touch $@

# uv installs these many packages in a fraction of pip's time.
.venv/installed-dev: setup.py $(LOCK) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint $(LOCK) uv
	$(BIN)/uv pip install --quiet --python .venv --build-constraint $(LOCK) --requirement $(LOCK) \
		--editable .
	touch $@ .venv/installed

# PySceneDetect would bring a second OpenCV. VLFeat comes from the system: libvlfeat-dev on Debian.
.venv/installed-bench: .venv/installed-dev
	$(BIN)/pip install --quiet --constraint $(LOCK) --editable ".[bench]"
	$(BIN)/pip install --quiet --no-deps scenedetect
	touch $@

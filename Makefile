# Each target sets up what it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
WORK ?= $(HOME)/.cache/scoremodels-experiments
BIN := $(VENV)/bin
# The version that the tests and results were run with.
TORCH := torch==2.13.0

.PHONY: demo test lint results benchmarks

demo: $(VENV)/.base
	$(BIN)/scoremodels demo

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: $(VENV)/.dev
	$(BIN)/python -m experiments --data $(DATA) --work $(WORK)

benchmarks: $(VENV)/.dev
	$(BIN)/pip install -q skordinal
	$(BIN)/python -m experiments.benchmarks --data $(DATA) --work $(WORK)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --no-compile $(TORCH) -e ".[neural,dask,serve,dev]"
	touch $@

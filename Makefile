PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# `make run EXTRAS=cuda` adds the GPU build of JAX.
EXTRAS ?=
# A folder laid out as docs/benchmarks.md describes.
DATA ?= ../shared/data
# Both sides of a benchmark run on this core. `make bench DEVICE=cuda` lets GravAD use the GPU.
CORE ?= 0
DEVICE ?= cpu
PINNED := JAX_PLATFORMS=$(DEVICE) taskset --cpu-list $(CORE) $(BIN)/python

.PHONY: run install test lint accuracy bench calibration sensitivity screenshots

run: install
	$(BIN)/gravad-tui $(ARGS)

install: $(VENV)/.with-$(or $(EXTRAS),nothing)

test: $(VENV)/.with-test
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

accuracy: $(VENV)/.with-peers
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)
	$(BIN)/python -m benchmarks.quick $(DATA) $(ARGS)

bench: $(VENV)/.with-peers
	$(PINNED) -m benchmarks.speed $(DATA)
	$(PINNED) -m benchmarks.scan $(DATA)
	$(PINNED) -m benchmarks.commands $(DATA)
	$(PINNED) -m benchmarks.endurance $(DATA)
	$(BIN)/python -m benchmarks.app

calibration: $(VENV)/.with-peers
	$(BIN)/python -m benchmarks.calibration $(DATA) $(ARGS)

sensitivity: $(VENV)/.with-peers
	$(BIN)/python -m benchmarks.sensitivity $(DATA) $(ARGS)

screenshots: install
	$(BIN)/python screenshots/make.py $(DATA)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("GravAD needs Python 3.11 or newer; name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.$(if $(filter-out nothing,$*),[$*])'
	@touch $@

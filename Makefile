# Every target makes .venv first, from the pinned versions in requirements/.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint format

demo: .venv/.base
	$(BIN)/survcal demo --out survcal-demo

# Each test process gets one thread, or their numerical libraries fight over the cores.
test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

.venv/.base: pyproject.toml requirements/pins.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements/pins.txt -e .
	touch $@

.venv/.dev: .venv/.base requirements/dev.txt
	$(BIN)/pip install --quiet -c requirements/pins.txt -r requirements/dev.txt
	touch $@

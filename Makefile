PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PYTEST_OPTIONS ?= -q -rs --numprocesses auto --maxprocesses 4
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test test-lowest lint docs train-extra models

demo: $(VENV)/.runtime
	$(BIN)/plateread read examples/sample.jpg

test: $(VENV)/.test
	$(ONE_THREAD) $(BIN)/pytest $(PYTEST_OPTIONS)

# Runs the tests in a separate environment, with the lowest version of each dependency that pyproject.toml allows.
LOWEST := build/lowest
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install -q uv
	$(LOWEST)/bin/uv pip install -q --python $(LOWEST) --resolution lowest-direct -e '.[test]'
	$(ONE_THREAD) $(LOWEST)/bin/pytest $(PYTEST_OPTIONS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

# With this, `make test` runs the training tests too. TORCH can name a build, such as a CPU-only one.
TORCH ?= torch
train-extra: $(VENV)/.test
	$(BIN)/pip install -q '$(TORCH)' -e '.[train]'

# docs/models.md describes DATA and FONTS.
models: train-extra
	$(BIN)/python tools/gather-fonts '$(FONTS)' build/fonts
	$(BIN)/python -m plateread.train.rebuild '$(DATA)' build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

# supervision requires opencv-python, which would overwrite the headless build, so the extra lists its other needs.
$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[test]'
	$(BIN)/pip install -q --no-deps 'supervision>=0.25'
	touch $@

$(VENV)/.docs: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[docs]'
	touch $@

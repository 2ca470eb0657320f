PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test soak lint bench

demo: $(VENV)/.product
	@$(BIN)/resultsdb demo

# The other workers have the other cores, where BLAS's threads would only spin.
test: export OPENBLAS_NUM_THREADS = 1
test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# tests/soak at full size, on a throwaway PostgreSQL. RESULTSDB_SOAK_SEED varies the run.
soak: $(VENV)/.dev
	RESULTSDB_SOAK=full .ci/with-postgres $(BIN)/pytest tests/soak -raP $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="--all"
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Python 3.11 to 3.14 is needed: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

# Each of these files marks an install, which is done again when pyproject.toml changes.
$(VENV)/.dev: EXTRAS := [dev]
$(VENV)/.bench: EXTRAS := [bench]
$(VENV)/.product $(VENV)/.dev $(VENV)/.bench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".$(EXTRAS)"
	@$(BIN)/python -m compileall -q src
	@touch $@

PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run test lint test-model chaos bench

run: .venv/.product
	$(BIN)/ninefold demo --port $(PORT)

test: lint tests/frontend/node_modules
	$(BIN)/pytest -n auto

test-model: .venv/.dev
	$(BIN)/pytest --capture=no tests/real_model

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos

bench: .venv/.dev .venv-bench/.peers
	$(BIN)/python -m benchmarks $(ONLY)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# AG-UI's own client. Without npm, its test skips.
tests/frontend/node_modules: tests/frontend/package.json
	if command -v npm >/dev/null; then cd tests/frontend && npm install --silent --no-package-lock && touch node_modules; fi

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

.venv-bench/.peers: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

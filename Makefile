PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := install --quiet --disable-pip-version-check

.PHONY: run test test-slow lint test-model chaos bench constraints

run: .venv/.product
	$(BIN)/ninefold demo --port $(PORT)

test: .venv/.dev
	$(BIN)/python -m compileall -q app migrations
	$(BIN)/pytest -n auto -m 'not slow'

test-slow: .venv/.dev tests/frontend/node_modules
	$(BIN)/python -m compileall -q app migrations
	$(BIN)/pytest -n auto -m slow

test-model: .venv/.dev
	$(BIN)/pytest --capture=no tests/real_model

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(if $(SIZE),'--size=$(SIZE)') $(if $(SEED),'--seed=$(SEED)') $(if $(PART),'--part=$(PART)')

bench: .venv/.dev .venv-bench/.peers
	$(BIN)/python -m benchmarks $(ONLY)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/pip $(INSTALL) '.[dev]'
	echo '# The versions that make, CI and the image install. `make constraints` rewrites this file.' >constraints.txt
	.venv-pins/bin/pip freeze --exclude ninefold >>constraints.txt
	rm -r .venv-pins

# The clients of AG-UI and the AI SDK, and an OpenID provider. Without npm, their tests skip.
tests/frontend/node_modules: tests/frontend/package.json
	if command -v npm >/dev/null; then cd tests/frontend && npm install --silent --no-package-lock && touch node_modules; fi

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip $(INSTALL) --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip $(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-bench/.peers: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip $(INSTALL) --requirement $<
	touch $@

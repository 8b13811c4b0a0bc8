PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint unit format docs lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ordersaga needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e .
	@touch $@

demo: install
	@exec $(BIN)/ordersaga demo

test: lint
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests that need no servers.
unit: install
	$(BIN)/pytest tests/unit

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Rewrites the diagrams and tables that come from the routing.
docs: install
	$(BIN)/python -m ordersaga.diagrams docs/architecture.md

# Needs uv on PATH.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock

PYTHON ?= python3
BIN := .venv/bin

# Passed through the environment unexpanded, so that $ and quotes in a command reach the shell as typed.
override RUN := $(value RUN)
export RUN

.PHONY: try sandbox try-gke test quick soak lint bench oldest generate install

try: .venv/.installed
	@$(BIN)/python -m sandbox try

sandbox: .venv/.installed
	@$(BIN)/python -m sandbox shell

try-gke: .venv/.installed
	@$(BIN)/python -m sandbox try-gke

test: lint
	@$(BIN)/python -m sandbox install
	$(BIN)/pytest -q -n 4 --dist loadgroup --no-loadscope-reorder

soak: .venv/.installed
	@$(BIN)/python -m tests.sandbox.soak $(SEEDS) $(if $(STEPS),--steps $(STEPS)) $(if $(JOBS),--jobs $(JOBS))

quick: .venv/.installed
	$(BIN)/ruff check -q
	$(BIN)/pytest -q -n 2 tests/unit

lint: .venv/.installed
	$(BIN)/ruff check -q
	$(BIN)/ruff format -q --check
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench: .venv/.installed
	@$(BIN)/python -m benchmarks

oldest: .venv/.installed
	$(BIN)/python -m scripts.oldest

generate: .venv/.installed
	$(BIN)/python -m scripts.generate

install: .venv/.installed

.venv/.installed: requirements.txt pyproject.toml setup.py
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "This needs Python 3.11 or later with venv: https://www.python.org/downloads, or on Debian and" \
			"Ubuntu apt-get install python3-venv. Name another with PYTHON=python3.12." >&2; exit 1; }
	@echo "Installing Python packages into .venv ..." >&2
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install -q --disable-pip-version-check -r requirements.txt -e .
	@touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL ?= $(BIN)/pip install --disable-pip-version-check
PYTEST = $(BIN)/pytest -n auto --dist worksteal -rfEs $(PYTEST_FLAGS)
NEEDS_PYTHON := looprun needs Python 3.11 or newer, and $(PYTHON) is %s. \
Name another, as in: make demo PYTHON=python3.12

.PHONY: demo test test-all lint install

# On a copy, so that the checkout stays clean.
demo: install
	@work=$$(mktemp -d) && cp -R examples/loan-record/. "$$work" && \
	$(BIN)/looprun "$$work/spec.yaml" -C "$$work" $(DEMO_FLAGS) && echo && cat "$$work/loan.json"

test: install
	$(PYTEST) -m 'not thorough'

test-all: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(NEEDS_PYTHON)" % sys.version.split()[0])'
	@echo "Installing looprun and what it needs in $(VENV). This takes a few minutes, once."
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) --quiet --requirement requirements.txt
	$(PIP_INSTALL) --quiet --no-deps --no-build-isolation --editable .
	touch $@

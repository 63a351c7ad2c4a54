PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BENCH := tests/benchmarks
PEERS := build/peers
PIP_INSTALL ?= $(BIN)/pip install --disable-pip-version-check
PYTEST = $(BIN)/pytest -n auto --dist worksteal -rfEs $(PYTEST_FLAGS)
NEEDS_PYTHON := looprun needs Python 3.11 or newer, and $(PYTHON) is %s. \
Name another, as in: make demo PYTHON=python3.12

.PHONY: demo test test-all lint docs bench bench-helps install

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

docs: install
	$(BIN)/python docs/reference/generate.py

# One after another, since each needs the machine to itself.
bench: install $(PEERS)/installed
	$(BIN)/python $(BENCH)/bench_peers.py $(PEERS)/bin/python
	for name in long_run items snapshots resume history batch; do \
		$(BIN)/python $(BENCH)/bench_$$name.py || exit; done

# Takes hours on the embedded model. Run it again to go on where it stopped.
bench-helps: install $(PEERS)/installed
	$(BIN)/python $(BENCH)/bench_helps.py build/helps $(HELPS_FLAGS) \
		--packages $(PEERS)/lib/*/site-packages

$(PEERS)/installed: $(BENCH)/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --disable-pip-version-check --quiet --no-deps --requirement $<
	touch $@

install: $(VENV)/installed

$(VENV)/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(NEEDS_PYTHON)" % sys.version.split()[0])'
	@echo "Installing looprun and what it needs in $(VENV). This takes a few minutes, once."
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) --quiet --requirement requirements.txt
	$(PIP_INSTALL) --quiet --no-deps --no-build-isolation --editable .
	touch $@

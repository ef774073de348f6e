PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test test-opensearch test-pins test-wheel lint pins

run: $(VENV)/installed-meaning
	$(BIN)/backtrail browse

# One process more than there are cores, since the browsers' tests often wait. The tests start
# thousands of processes, and where PYTHONDONTWRITEBYTECODE is set, each would compile the source.
test: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m tests.support.programs
	$(BIN)/pytest --numprocesses=3 --dist=loadfile $(ARGS)

# Needs Java and micromamba. Six processes, since erasing from a cluster is mostly waiting.
test-opensearch: $(VENV)/installed-dev
	$(BIN)/python -m tests.support.opensearch \
		$(BIN)/pytest -m opensearch --numprocesses=6 --maxschedchunk=1 \
		tests/search $(ARGS)

# The main job, done by a wheel that is installed with no extras outside the checkout.
test-wheel: $(VENV)/installed-dev
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/uv build --quiet --wheel --out-dir "$$scratch" && \
	$(BIN)/uv venv --quiet --python $(PYTHON) "$$scratch/venv" && \
	$(BIN)/uv pip install --quiet --python "$$scratch/venv" --constraint constraints.txt "$$scratch"/*.whl && \
	BACKTRAIL_UNDER_TEST="$$scratch/venv/bin/backtrail" $(BIN)/pytest tests/test_main_job.py

test-pins: $(VENV)/installed-dev
	$(BIN)/python -m tests.support.platforms

lint: $(VENV)/installed-dev node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx eslint .
	NO_UPDATE_NOTIFIER=1 npx web-ext lint --no-config-discovery --source-dir src/backtrail/capture/extension/webextension

pins: $(VENV)/installed-dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Backtrail needs Python 3.11 or newer. Name one: make PYTHON=python3.13"; exit 1; }
	$(PYTHON) -m venv $(VENV)

node_modules/installed: package.json
	npm install --no-package-lock --no-audit --no-fund --silent
	touch $@

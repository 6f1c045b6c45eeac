PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
FRAMEWORKS := .venv/.frameworks
AGENT := .venv/agent
LOCK := uv pip compile --universal --python-version 3.11 --no-header --no-annotate --quiet
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: install frameworks agent demo test lint format policy docs manifests lock

install: $(READY)
	@$(BIN)/tiergate classifier fetch || echo "Without the encoder, the lexical model will judge text alone." >&2

$(READY): pyproject.toml client/pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tiergate needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable . --editable client
	$(BIN)/python -m compileall -q gateway classifiers client
	@touch $@

# The agent frameworks that the client has adapters for. Without them, the adapters' tests skip.
frameworks: $(FRAMEWORKS)

$(FRAMEWORKS): frameworks.lock | $(READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement frameworks.lock
	@touch $@

# mini-swe-agent, without which its test skips. Not compiled, since the test imports a small part of it once.
agent: $(AGENT)/.ready

$(AGENT)/.ready: agent.lock
	$(PYTHON) -m venv --clear $(AGENT)
	$(AGENT)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --requirement agent.lock
	@touch $@

demo: $(READY)
	@$(BIN)/tiergate demo

# Choose tests with: make test TESTS=tests/gateway/test_approvals.py
test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal --quiet $(TESTS)

lint: $(READY) $(FRAMEWORKS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

# Lints, tests and compiles the Rego. Needs opa and regal.
policy: $(READY)
	$(BIN)/python scripts/build_policy.py

docs: $(READY)
	$(BIN)/python scripts/build_docs.py

# Needs uv. Not in CI, because the validator's schemas are slow to install.
manifests:
	uv tool run kubernetes-validate@1.37.0 --strict deploy/kubernetes/*.yaml

# Needs uv. The agent goes without the large packages that only its benchmarks, viewer and other providers import.
lock:
	$(LOCK) pyproject.toml --all-extras --group dev --output-file requirements.lock
	$(LOCK) --group frameworks --constraint requirements.lock --output-file frameworks.lock
	printf '%s\n' boto3 datasets huggingface-hub textual tokenizers | \
		$(LOCK) --group agent --excludes - --output-file agent.lock

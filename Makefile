PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORPUS ?= ../shared/corpus
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint docs bench interop fuzz soak train

run: $(VENV)/.demo
	$(BIN)/sluicegate $(if $(UPSTREAM),serve --upstream '$(UPSTREAM)',demo) --policy policies.yaml $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.demo
	$(BIN)/sluicegate schema --markdown > docs/reference/policy.md

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks --corpus $(CORPUS) $(ARGS)

# In an environment of its own, since it brings torch and several agent frameworks.
interop:
	$(MAKE) VENV=.venv-interop .venv-interop/.interop
	npm install --prefix interop --no-package-lock --no-audit --no-fund
	.venv-interop/bin/pytest interop $(ARGS)

fuzz: $(VENV)/.fuzz
	PYTHONPATH=tests $(BIN)/python -m fuzz $(ARGS)

soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak --corpus $(CORPUS) $(ARGS)

train: $(VENV)/.train
	$(BIN)/sluicegate train --corpus $(CORPUS) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -e '.[$*]'
	touch $@

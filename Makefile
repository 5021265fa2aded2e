PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo live test lint lint-pages

demo: .venv/.base
	$(BIN)/rinkcast demo $(if $(GAME),"$$GAME")

live: .venv/.train
	$(BIN)/rinkcast live --update

# Most of the time goes in waiting for Kafka's sessions, so test files run side by side.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs Biome, which .ci/tools fetches.
lint-pages:
	biome lint --error-on-warnings

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/.train: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[train]'
	touch $@ .venv/.base

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]' --no-compile
	touch $@ .venv/.base .venv/.train

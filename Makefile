PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo live test lint lint-pages

demo: .venv/.base
	$(BIN)/rinkcast demo $(if $(GAME),"$$GAME")

live: .venv/.train
	$(BIN)/rinkcast live --update

# Much of the time goes in waiting for Kafka's sessions, so test files run side by side. Threads
# that spin, and Java's optimizing compiler, would only take the cores from them.
test: export OMP_NUM_THREADS = 1
test: export JAVA_TOOL_OPTIONS = -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
test: .venv/.dev
	$(BIN)/pytest --numprocesses 4 --dist loadfile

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

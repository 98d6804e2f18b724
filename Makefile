PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint programs

demo: .venv/lab
	@tools/install-programs ip
	$(BIN)/fanetd lab rural --seconds 120

test: .venv/dev programs
	$(BIN)/pytest --numprocesses 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

programs:
	@tools/install-programs ip ping iperf3 babeld bird batmand chromium mosquitto

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/lab .venv/dev: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[$*]"
	@touch $@

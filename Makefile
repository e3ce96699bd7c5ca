PYTHON ?= python3
VENV ?= .venv
PIP ?= $(VENV)/bin/python -m pip

.PHONY: run test test-fast lint install

run: $(VENV)/installed
	$(VENV)/bin/python sweeps/ablation.py $(ARGS)

test: $(VENV)/installed-dev
	$(VENV)/bin/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

test-fast:
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

install: $(VENV)/installed

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(PIP) install -c constraints.txt -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(PIP) install -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/installed

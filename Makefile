# Each target sets up .venv by itself. It needs only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/.core
	cd example_project && BUG=$(BUG) "$(BIN)/python" -m pytest -q --msd-require-all

test: $(VENV)/.test
	"$(BIN)/python" -m pytest -q -n auto

lint: $(VENV)/.lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/check-jsonschema" --builtin-schema vendor.github-workflows \
		.github/workflows/*.yml example_project/.github/workflows/*.yml
	"$(BIN)/check-jsonschema" --builtin-schema vendor.gitlab-ci example_project/.gitlab-ci.yml

docs: $(VENV)/.docs
	"$(BIN)/mkdocs" build --strict

bench: $(VENV)/.bench
	"$(BIN)/python" -m benchmarks $(ARGS)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install -q "pip>=25.1"
	"$(BIN)/python" -m pip install -q -e .
	touch $@

$(VENV)/.test: $(VENV)/.core
	"$(BIN)/python" -m pip install -q -e ".[report,grid]" --group test
	touch $@

$(VENV)/.lint $(VENV)/.docs $(VENV)/.bench: $(VENV)/.%: $(VENV)/.test
	"$(BIN)/python" -m pip install -q --group $*
	touch $@

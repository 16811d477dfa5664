PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test verify lint compiler icarus

demo: .venv/base compiler
	$(BIN)/python -m hdl.build --board de0nano
	$(BIN)/ffp demo

test: .venv/test compiler icarus
	$(BIN)/pytest -n auto

verify: .venv/test compiler icarus
	$(BIN)/pytest -n auto -m slow

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e .
	touch $@

.venv/test: .venv/base
	$(BIN)/pip install -e '.[test,train,identity,baselines,speech]'
	touch $@

.venv/lint: .venv/test
	$(BIN)/pip install -e '.[lint]'
	touch $@

compiler:
	@sh .ci/need c++ g++ 'xcode-select --install'

icarus:
	@sh .ci/need iverilog iverilog 'brew install icarus-verilog'

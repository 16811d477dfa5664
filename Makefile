PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt --editable
# The tests already keep every core busy, one process each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test verify lint boards compiler icarus verilator browser arduino

demo: .venv/base compiler
	$(BIN)/python -m hdl.build --board de0nano
	$(BIN)/ffp demo

test: .venv/test compiler icarus verilator
	$(PYTEST)

verify: .venv/test compiler icarus verilator browser arduino
	$(PYTEST) -m slow

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

boards: .venv/test
	$(BIN)/python -m hdl.build --board icebreaker
	$(BIN)/python -m hdl.build --board de0nano --estimate
	$(BIN)/pytest -m slow tests/docs -k adding-a-board

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/test: .venv/base
	$(INSTALL) '.[dev]'
	touch $@

compiler:
	@sh .ci/need c++ g++ 'xcode-select --install'

icarus:
	@sh .ci/need iverilog iverilog 'brew install icarus-verilog'

verilator:
	@sh .ci/need verilator verilator 'brew install verilator'

browser:
	@sh .ci/need chromium chromium 'brew install --cask chromium'

# The Arduino library's tests use Debian's paths, and are skipped on a system that has no such packages.
arduino:
	@! command -v apt-get >/dev/null || sh .ci/need arduino-builder \
		'arduino-builder arduino-core-avr gcc-avr avr-libc libsimavr-dev libelf-dev' 'nothing'

# Each target sets up what it needs in its own environment. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
ENVS ?= .venv
DEMO := $(ENVS)-demo
TEST := $(ENVS)-test
BENCH := $(ENVS)-bench
EXTRAS := dev,dask
WORKERS ?= 2

# An environment is made once, and again whenever the requirements change.
install = $(PYTHON) -m venv $(@D) && $(@D)/bin/python -m pip install --quiet $(1) && touch $@

.PHONY: demo test bench differential

demo: $(DEMO)/ready
	$(DEMO)/bin/tonari evaluate examples/iris.csv --target species

test: $(TEST)/ready
	$(TEST)/bin/ruff check
	$(TEST)/bin/ruff format --check
	$(TEST)/bin/mypy
	$(TEST)/bin/lint-imports
	$(TEST)/bin/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

bench: $(BENCH)/ready
	$(BENCH)/bin/python -m benchmarks $(ARGS)

differential: $(DEMO)/ready
	$(DEMO)/bin/python -m tests.differential $(ARGS)

$(DEMO)/ready: pyproject.toml
	$(call install,--editable .)

# The tests run the GPU engine on PyTorch's CPU device.
$(TEST)/ready: pyproject.toml
	$(call install,--editable '.[$(EXTRAS)]' torch==2.13.0)

$(BENCH)/ready: pyproject.toml benchmarks/requirements.txt
	$(call install,--editable . --requirement benchmarks/requirements.txt)

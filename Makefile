# make task5-ensemble [DATA=dir] [PRESET=name] [GPUS=n] [OUT=dir] [ARGS="--set key=value"]
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

ifeq ($(filter-out 0 1,$(GPUS)),)
SMM4H := $(BIN)/smm4h
else
SMM4H := $(BIN)/accelerate launch --config_file recipes/accelerate/gpus.yaml --num_processes $(GPUS) -m smm4h
endif

ifeq ($(GPUS),0)
export ACCELERATE_USE_CPU := true
endif

# Paths reach the shell through the environment, so that spaces and quotes in them stay text.
export DATA PRESET OUT
OPTIONS = $(if $(DATA),--data "$$DATA") $(if $(PRESET),--preset "$$PRESET") $(if $(OUT),--out "$$OUT") $(ARGS)

.PHONY: task5-ensemble task1a-ensemble task6-ensemble pmi install test lint

task5-ensemble task1a-ensemble task6-ensemble pmi: $(INSTALLED)
	@$(SMM4H) run $(@:-ensemble=) $(OPTIONS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --config-settings editable_mode=compat --editable '.[dev]'
	@touch $@

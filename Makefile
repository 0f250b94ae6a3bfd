# A front for the presets in CMakePresets.json.

OPWELD := build/bin/opweld
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all setup demo test lint conformance gpu-check
.NOTPARALLEL:

all: build/build.ninja
	cmake --build --preset default

# Installs what is missing.
setup:
	scripts/setup.sh

demo: setup build/build.ninja
	cmake --build --preset default --target opweld
	mkdir -p out
	$(OPWELD) compile examples/add_layernorm.json -o out/add_layernorm.weld
	$(OPWELD) explain out/add_layernorm.weld
	@python examples/add_layernorm.py $(OPWELD) out/add_layernorm.weld out
	$(OPWELD) bench out/add_layernorm.weld

test: setup all
	ctest --preset default --parallel $(shell nproc)

# clang-tidy needs the generated and precompiled headers.
lint: setup all
	scripts/lint.sh

# `make conformance SAMPLE=50` runs 50 files of each set.
conformance: setup all
	scripts/conformance.sh $(if $(SAMPLE),--sample $(SAMPLE))

# Packs out/gpu-check for a machine with a GPU.
gpu-check: setup build/build.ninja
	cmake --build --preset default --target opweld
	scripts/gpu-check/pack.sh

build/build.ninja: CMakePresets.json
	cmake --preset default

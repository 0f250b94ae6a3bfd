# A front for the presets in CMakePresets.json.

OPWELD := build/bin/opweld
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all setup frameworks demo test lint conformance wheel test-wheel gpu-check
.NOTPARALLEL:

all: build/build.ninja
	cmake --build --preset default

# Installs what is missing.
setup:
	scripts/setup.sh

# PyTorch and JAX, for the tests and the type checks.
frameworks:
	scripts/setup.sh --frameworks

demo: setup build/build.ninja
	cmake --build --preset default --target opweld
	mkdir -p out
	$(OPWELD) compile examples/add_layernorm.json -o out/add_layernorm.weld
	$(OPWELD) explain out/add_layernorm.weld
	@python examples/add_layernorm.py $(OPWELD) out/add_layernorm.weld out
	$(OPWELD) bench out/add_layernorm.weld

test: frameworks all
	ctest --preset default --parallel $(shell nproc)

# clang-tidy needs the generated and precompiled headers.
lint: frameworks all
	scripts/lint.sh

# `make conformance SAMPLE=50` runs 50 files of each set.
conformance: setup all
	scripts/conformance.sh $(if $(SAMPLE),--sample $(SAMPLE))

# Writes to out/wheel. `make wheel PYTHON=python3.12` makes it for another Python than that of .venv.
wheel: setup build/build.ninja
	cmake --build --preset default --target opweld
	rm -rf out/wheel
	scripts/wheel.sh out/wheel $(PYTHON)

# Installs the wheel into an empty environment, and uses it there.
test-wheel: wheel
	python scripts/check_wheel.py out/wheel/*.whl

# Packs out/gpu-check for a machine with a GPU.
gpu-check: wheel
	scripts/gpu-check/pack.sh out/wheel/*.whl

build/build.ninja: CMakePresets.json
	cmake --preset default

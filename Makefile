# Shortcuts over the CMake presets. PRESET is release, cpu or sanitize.
PRESET ?= release
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := build/$(PRESET)

.PHONY: build configure dependencies demo test test-gpu test-python fuzz lint format \
  rate-distortion chart clean

build: configure
	cmake --build $(BUILD) --parallel $(JOBS)

configure: dependencies
	cmake --preset $(PRESET) $(CMAKE_FLAGS)

dependencies:
	@scripts/install-dependencies.sh

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target warppack-cli
	@scripts/demo.sh $(BUILD)/bin/warppack

test: build
	ctest --preset $(PRESET) --parallel $(JOBS)

test-gpu: build
	scripts/check-gpu.sh $(BUILD)/bin

test-python:
	scripts/check-python.sh $(CMAKE_FLAGS)

# TARGETS are those of tests/fuzz/targets.hpp, or else all. Each runs for FUZZ_SECONDS.
fuzz:
	@scripts/install-dependencies.sh fuzz
	cmake --preset fuzz $(CMAKE_FLAGS)
	cmake --build build/fuzz --parallel $(JOBS) --target warppack-fuzz
	scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(TARGETS)

lint:
	@scripts/install-dependencies.sh lint
	cmake --preset lint -DWARPPACK_PYTHON=ON $(CMAKE_FLAGS) \
	  -DPython_EXECUTABLE=$$PWD/$$(scripts/python-environment.sh scripts/requirements-lint.txt)/python
	scripts/lint.sh build/lint

format:
	@scripts/install-dependencies.sh lint
	scripts/lint.sh --fix

# FIELDS is a folder of raw fields named NAME.SHAPE.DTYPE.
rate-distortion: configure
	@scripts/install-dependencies.sh python
	cmake --build $(BUILD) --parallel $(JOBS) --target warppack-cli
	$$(scripts/python-environment.sh scripts/requirements.txt)/python scripts/rate_distortion.py \
	  "$(FIELDS)" --program $(BUILD)/bin/warppack

# ROWS is what warppack-bench --json wrote, with all suites and nvCOMP.
chart:
	@scripts/install-dependencies.sh python
	$$(scripts/python-environment.sh scripts/requirements.txt)/python scripts/chart.py "$(ROWS)"

clean:
	rm -rf build

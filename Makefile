# Shortcuts over the CMake presets. PRESET is release, cpu or sanitize.
PRESET ?= release
CMAKE_FLAGS ?=
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD := build/$(PRESET)

.PHONY: build configure dependencies demo test test-python lint format rate-distortion clean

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

test-python:
	scripts/check-python.sh $(CMAKE_FLAGS)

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

clean:
	rm -rf build

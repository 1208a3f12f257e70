# Shortcuts over the CMake presets. PRESET is release, cpu, profile or sanitize.
PRESET ?= release
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD = build/$(PRESET)

# Checkouts then share what ccache holds.
export CCACHE_BASEDIR ?= $(CURDIR)

.PHONY: build configure dependencies demo test test-gpu test-python test-toolchains wheel fuzz \
  docs lint format rate-distortion chart clean

build: configure
	cmake --build $(BUILD) --parallel $(JOBS)

# CMake itself reads CUDAARCHS only for a new build folder.
configure: dependencies
	cmake --preset $(PRESET) $(CUDAARCHS:%='-DCMAKE_CUDA_ARCHITECTURES=%') $(CMAKE_FLAGS)

dependencies:
	@scripts/install-dependencies.sh

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target warppack-cli
	@scripts/demo.sh $(BUILD)/bin/warppack

test: build
	ctest --preset $(PRESET) --parallel $(JOBS)

# With PRESET=profile, compute-sanitizer's reports have source lines.
test-gpu: build
	scripts/check-gpu.sh $(BUILD)/bin

test-python:
	scripts/check-python.sh $(CMAKE_FLAGS)

# TOOLCHAINS are those that the script lists, or else all.
test-toolchains:
	scripts/check-toolchains.sh $(TOOLCHAINS)

# Into dist/, for each version in PYTHONS, or else for all.
wheel:
	scripts/build-wheels.sh $(CMAKE_FLAGS)

# TARGETS are those of tests/fuzz/targets.hpp, or else all. Each runs for FUZZ_SECONDS.
fuzz:
	@scripts/install-dependencies.sh fuzz
	cmake --preset fuzz $(CMAKE_FLAGS)
	cmake --build build/fuzz --parallel $(JOBS) --target warppack-fuzz
	scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(TARGETS)

# Into build/docs. Any warning, such as a broken link, is an error.
docs:
	@tools=$$(scripts/environment.sh scripts/requirements-docs.txt python=3.12 doxygen=1.13.2) && \
	  rm -rf build/docs build/docs-work && PATH=$$tools:$$PATH \
	  sphinx-build --quiet --fail-on-warning --jobs $(JOBS) --conf-dir docs/site \
	    --doctree-dir build/docs-work . build/docs
	@echo "Open build/docs/index.html"

lint:
	@scripts/install-dependencies.sh lint
	cmake --preset lint $(CMAKE_FLAGS) \
	  -DPython_EXECUTABLE=$$(scripts/environment.sh scripts/requirements-lint.txt)/python
	scripts/lint.sh build/lint

format:
	@scripts/install-dependencies.sh lint
	scripts/lint.sh --fix

# FIELDS is a folder of raw fields named NAME.SHAPE.DTYPE.
rate-distortion: configure
	@scripts/install-dependencies.sh python
	cmake --build $(BUILD) --parallel $(JOBS) --target warppack-cli
	$$(scripts/environment.sh scripts/requirements.txt)/python scripts/rate_distortion.py \
	  "$(FIELDS)" --program $(BUILD)/bin/warppack

# ROWS are the JSON files of warppack-bench, with all suites and nvCOMP, and of defaults.py.
chart:
	@scripts/install-dependencies.sh python
	$$(scripts/environment.sh scripts/requirements.txt)/python scripts/chart.py $(ROWS)

clean:
	rm -rf build dist

# The targets that may install things. Each builds in a second make, which sees what is new.
PYTHON := $(BUILD)/venv/bin/python
SUBMAKE_FLAGS = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# Where Debian keeps Slurm's daemons and Fedora keeps mpirun.
test test-long chaos lint format: export PATH := $(PATH):/usr/sbin:/sbin:/usr/lib64/openmpi/bin
# More than two cores' worth, as many tests wait for Slurm.
TEST_JOBS ?= 4

.PHONY: demo test test-long test-gpu lint format
demo:
	@scripts/setup build
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(BUILD)/bin/farcall devices --launcher local --workers 2
	$(BUILD)/bin/farcall reduce sum,mean,var,min,max --count 1e10 --seed 42 --launcher local --workers 2

test:
	@scripts/setup test
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs sanitized
	$(PYTHON) -m pytest -q -n $(TEST_JOBS) -m 'not long' $(PYTEST_ARGS)

test-long:
	@scripts/setup test
	@scripts/setup frameworks
	@scripts/setup julia
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs sanitized
	$(PYTHON) -m pytest -q -n $(TEST_JOBS) -m long $(PYTEST_ARGS)

.PHONY: options-page
options-page: $(BUILD)/bin/farcall
	python3 scripts/options_page.py $< >docs/reference/options.md

test-gpu:
	tests/gpu/run

SOURCE_FOLDERS := $(wildcard launcher worker proto kernels bindings tests examples scripts .ci)
find_sources = $(sort $(shell find $(SOURCE_FOLDERS) -type f \( $1 \)))
C_FILES = $(call find_sources,-name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.inc')
PYTHON_FILES = $(filter-out tests/%,$(call find_sources,-name '*.py' -o -name '*.pyi'))
SHELL_FILES = $(shell grep -rlIE '^.(!.*[/ ](ba)?sh| shellcheck shell=.*)$$' $(SOURCE_FOLDERS) \
                      --exclude='*.py' --exclude='*.md')

format:
	@scripts/setup lint
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff check --quiet --select I --fix
	$(PYTHON) -m ruff format --quiet

# The build comes first because some sources include generated files.
lint:
	@scripts/setup lint
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs
	@$(MAKE) $(SUBMAKE_FLAGS) --keep-going --output-sync lint-format lint-shell lint-python \
	    lint-structure lint-c

.PHONY: lint-format lint-shell lint-python lint-structure lint-c
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

lint-python:
	@$(PYTHON) -m ruff check --quiet
	@$(PYTHON) -m ruff format --quiet --diff
	@$(if $(PYTHON_FILES),$(PYTHON) -m mypy $(PYTHON_FILES))

# farcall-mpi is a program of its own, which not every machine can build.
PRODUCT_FILES = $(filter-out worker/mpi/%,$(filter launcher/% worker/% proto/% kernels/%,$(C_FILES)))
lint-structure:
	@$(PYTHON) scripts/check_structure.py $(BUILD)/obj $(PRODUCT_FILES)

ifneq ($(filter lint-c,$(MAKECMDGOALS)),)
# Users' kernels are no programs: only a worker can compile them.
USER_KERNELS := $(shell grep -rl '^FARCALL_KERNEL' examples scripts tests --include='*.c')
TIDY_SOURCES := $(filter-out $(USER_KERNELS),$(filter %.c,$(C_FILES)))
ifeq ($(HAVE_TOOLKIT),)
$(warning no CUDA toolkit, so clang-tidy leaves out the tests that are built on it)
TIDY_SOURCES := $(filter-out tests/fakegpu/% tests/gpu/%,$(TIDY_SOURCES))
endif
ifeq ($(HAVE_MPI),)
TIDY_SOURCES := $(filter-out worker/mpi/%,$(TIDY_SOURCES))
endif

# As a prerequisite of its object file, each check inherits that file's FILE_FLAGS. Without the
# phony step between them, make would skip the check whenever the object is up to date.
TIDY_STEPS := $(TIDY_SOURCES:%.c=tidy/%)
.PHONY: $(TIDY_STEPS)
lint-c: $(call objects,$(TIDY_SOURCES))
$(call objects,$(TIDY_SOURCES)): $(BUILD)/obj/%.o: | tidy/%
$(TIDY_STEPS): tidy/%: $(BUILD)/lint/%.checked

# With its default budget of paths for each function, the analyzer takes four times as long.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=40000
$(BUILD)/lint/%.checked: %.c .clang-tidy $(filter-out %.c,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(FC_CPPFLAGS) $(CPPFLAGS) $(FC_CFLAGS) $(FILE_FLAGS) \
	    $(ANALYZER_BUDGET) -Wno-unknown-warning-option -Wno-ignored-optimization-argument -fno-caret-diagnostics
	@touch $@
endif

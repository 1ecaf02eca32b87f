# The cluster's tests on the installed Slurm, and on that of each of these Debian suites.
SLURM_SUITES ?= installed trixie sid
CLUSTER_TESTS ?= tests/cluster

.PHONY: test-slurm-versions
test-slurm-versions: export PATH := $(PATH):/usr/sbin:/sbin
test-slurm-versions:
	@scripts/setup slurm-versions
	@scripts/cluster --check
	@$(MAKE) $(SUBMAKE_FLAGS) test-programs sanitized
	@scripts/test-slurm-versions $(SLURM_SUITES) -- \
	    $(PYTHON) -m pytest -q -n $(TEST_JOBS) $(CLUSTER_TESTS) $(PYTEST_ARGS)

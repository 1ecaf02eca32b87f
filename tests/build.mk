# The test programs. Only these may look at CUDA.
export BUILD
ifeq ($(CUDA_HOME),)
CUDA_HOME := $(or $(shell BUILD='$(BUILD)' scripts/find-toolkit),/usr/local/cuda)
endif
HAVE_TOOLKIT := $(wildcard $(CUDA_HOME)/include/cuda.h)

# Each tests/unit/test_NAME.c is one cmocka program. Parts add their own to TEST_PROGRAMS.
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
include $(wildcard tests/*/build.mk)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) $(call pkg_config,--libs cmocka) -o $@

.PHONY: test-programs
test-programs: all python $(TEST_PROGRAMS)

include scripts/tasks.mk

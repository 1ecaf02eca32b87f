# A second build, in $(BUILD)/sanitized, under AddressSanitizer and UBSan. It is made by clang,
# which has libFuzzer. Before version 18 its position-independent programs can crash at start-up on
# kernels that randomise more address bits.
CLANG ?= clang
SANITIZED_CFLAGS := -O0 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all \
                    -fsanitize=address,undefined -Wno-missing-field-initializers
SANITIZED_BUILD = BUILD=$(BUILD)/sanitized CC='$(CLANG)' CFLAGS='$(SANITIZED_CFLAGS)' \
                  LDFLAGS='$(LDFLAGS) -no-pie' CUDA_HOME='$(CUDA_HOME)' IS_SANITIZED=yes

.PHONY: sanitized sanitized-programs test-sanitized
sanitized:
	@if scripts/setup --check sanitizers 2>/dev/null; then \
	    $(MAKE) --no-print-directory $(SANITIZED_BUILD) sanitized-programs; fi

test-sanitized:
	@scripts/setup sanitizers
	@$(MAKE) --no-print-directory test PYTEST_ARGS="--sanitized $(PYTEST_ARGS)"

ifdef IS_SANITIZED
FUZZED_IN_WORKER := worker/kernel/lint.c worker/kernel/object.c worker/cache/cache.c

# Only what parses counts its branches for libFuzzer, since counting slows the loops over samples.
$(call objects,launcher/%.c proto/%.c $(FUZZED_IN_WORKER)): FC_CFLAGS += -fsanitize=fuzzer-no-link
$(call objects,launcher/options/nearest.c): FILE_FLAGS = -O1 -fno-sanitize=fuzzer-no-link

# Not optimising cuts the build's time to under half, but those loops would crawl.
$(call objects,kernels/%.c proto/%.c): FC_CFLAGS += -O1
$(BUILD)/obj/worker/cpu/path_%.o: FILE_FLAGS = -O1 -fno-trapping-math \
                                      -fno-sanitize=alignment,null,object-size,pointer-overflow

sanitized-programs: $(addprefix $(BUILD)/bin/,farcall farcall-worker $(if $(HAVE_MPI),farcall-mpi)) \
                    $(TASK_TOOLS) $(filter $(BUILD)/tests/unit/%,$(TEST_PROGRAMS)) $(FUZZ_PROGRAMS) \
                    $(addprefix $(BUILD)/tests/,library/futures library/manners library/journal \
                                sanitized/faulty)
	@ln -sfn ../../tests/call $(BUILD)/tests/call

$(addprefix $(BUILD)/tests/library/,futures manners journal): $(BUILD)/%: $(BUILD)/obj/%.o \
                                                               $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) $(call pkg_config,--libs cmocka) -o $@

$(BUILD)/tests/sanitized/faulty: $(BUILD)/obj/tests/sanitized/faulty.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ -o $@
endif

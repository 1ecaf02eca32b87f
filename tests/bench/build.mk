# The benchmark's programs. The tests run them too, so that they stay in step with the product.
BENCH := $(BUILD)/bench
BENCH_PROGRAMS := $(BENCH)/calls $(BENCH)/floors $(BENCH)/crowd $(BENCH)/libplugin.so
TEST_PROGRAMS += $(BENCH_PROGRAMS)

$(BENCH)/calls: $(BUILD)/lib/libfarcall.a
$(BENCH)/crowd: $(BUILD)/obj/internals.a
$(BENCH)/calls $(BENCH)/floors $(BENCH)/crowd: $(BENCH)/%: $(BUILD)/obj/scripts/bench/%.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

$(BENCH)/libplugin.so: $(BUILD)/obj/scripts/bench/plugin.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared $^ -o $@

.PHONY: bench bench-gpu bench-programs
bench-programs: all python $(BENCH_PROGRAMS)

bench:
	@scripts/setup build >&2
	@$(MAKE) $(SUBMAKE_FLAGS) --silent bench-programs >&2
	@python3 -B scripts/bench/main.py $(BENCH_ARGS)

# It builds nothing, so that a built tree can be carried to a GPU's host.
bench-gpu:
	@python3 -B scripts/bench/gpu.py $(BENCH_ARGS)

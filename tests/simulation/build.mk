SIMULATION := $(BUILD)/tests/simulation
SIMULATION_OBJECTS := $(call objects,$(wildcard tests/simulation/*.c))
$(SIMULATION)/simulate: $(SIMULATION_OBJECTS) $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ -lm -o $@

# Each bugs/FILE.NAME.sed plants a bug in a copy of launcher/core/FILE.c, which the linker then takes
# in place of the real one. A script that no longer changes its file fails the build.
BUGS := $(basename $(notdir $(wildcard tests/simulation/bugs/*.sed)))
$(SIMULATION)/bugs/%.c: tests/simulation/bugs/%.sed $(wildcard launcher/core/*.c)
	@mkdir -p $(@D)
	sed -f $< launcher/core/$(basename $*).c >$@
	! cmp -s launcher/core/$(basename $*).c $@

$(addprefix $(SIMULATION)/with-,$(BUGS)): $(SIMULATION)/with-%: $(SIMULATION)/bugs/%.c \
                                          $(SIMULATION_OBJECTS) $(BUILD)/obj/internals.a
	$(CC) $(FC_CPPFLAGS) $(FC_CFLAGS) -w $(LDFLAGS) $^ -lm -o $@

TEST_PROGRAMS += $(SIMULATION)/simulate $(addprefix $(SIMULATION)/with-,$(BUGS))

RUNS ?= 1000000
SIMULATIONS_AT_ONCE ?= $(shell nproc)

# Each process plays an equal part of the seeds.
.PHONY: simulate
simulate: $(SIMULATION)/simulate
	@part=$$((($(RUNS) + $(SIMULATIONS_AT_ONCE) - 1) / $(SIMULATIONS_AT_ONCE))); \
	seq 0 $$part $$(($(RUNS) - 1)) | xargs -P $(SIMULATIONS_AT_ONCE) -I FIRST $< FIRST $$part

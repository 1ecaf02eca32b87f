# The fuzz targets, which exist only in the sanitized build. fuzz.c has the wrappers.
FUZZ_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_WRAPPED := open fopen fc_compiler_run fc_value_blob fc_value_blank_array
$(BUILD)/tests/fuzz/fuzz_journal: FUZZ_WRAPPED += fc_child_start fc_child_tell fc_child_hang_up poll \
    fc_sync_file fc_sync_folder_of fc_journal_write_workers

# The command's parsers, with its main out of libFuzzer's way.
$(BUILD)/obj/command.a: $(CLI_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^
	$(OBJCOPY) --redefine-sym main=cli_main $@

$(FUZZ_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/fuzz/fuzz.o \
                  $(BUILD)/obj/command.a $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(FUZZ_WRAPPED:%=-Wl,--wrap=%) $^ \
	    $(CLI_LIBS) -o $@

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(patsubst $(BUILD)/tests/fuzz/fuzz_%,%,$(FUZZ_PROGRAMS))

.PHONY: fuzz
fuzz:
	@scripts/setup sanitizers
	@$(MAKE) $(SUBMAKE_FLAGS) --silent $(SANITIZED_BUILD) \
	    $(FUZZ_TARGETS:%=$(BUILD)/sanitized/tests/fuzz/fuzz_%)
	@PYTHONPATH=tests python3 -m fuzz.runner --seconds $(FUZZ_SECONDS) \
	    $(FUZZ_JOBS:%=--jobs %) $(FUZZ_TARGETS)

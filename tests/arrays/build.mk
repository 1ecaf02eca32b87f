TEST_PROGRAMS += $(BUILD)/tests/arrays/read_array

$(BUILD)/tests/arrays/%: $(BUILD)/obj/tests/arrays/%.o $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

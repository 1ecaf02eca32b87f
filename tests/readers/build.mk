TEST_PROGRAMS += $(BUILD)/tests/readers/read_array

$(BUILD)/tests/readers/%: $(BUILD)/obj/tests/readers/%.o $(BUILD)/obj/internals.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

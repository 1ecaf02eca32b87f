# The public interface, with the library built under ThreadSanitizer. tests/sanitized has the others.
THREAD_OBJECTS := $(patsubst $(BUILD)/obj/%,$(BUILD)/obj/thread/%,$(LIBRARY_OBJECTS) $(SHARED_OBJECTS))
THREAD_FLAGS := -O1 -fsanitize=thread -fno-sanitize-recover=all

$(BUILD)/obj/thread/%.o: %.c | check-dependencies
	@mkdir -p $(@D)
	$(CC) $(FC_CPPFLAGS) $(CPPFLAGS) $(FC_CFLAGS) $(THREAD_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/tests/library/thread/%: $(BUILD)/obj/thread/tests/library/%.o $(THREAD_OBJECTS) \
                                 $(BUILD)/obj/thread/tests/library/seen_closes.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(THREAD_FLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) \
	    $(call pkg_config,--libs cmocka) -o $@

TEST_PROGRAMS += $(addprefix $(BUILD)/tests/library/thread/,futures manners journal)

$(BUILD)/tests/library/libfunctions.so: $(BUILD)/obj/tests/library/functions.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared $^ -o $@
TEST_PROGRAMS += $(BUILD)/tests/library/libfunctions.so

# These link the shared library, and so find the command and the worker as a user's program does.
LINKING_PROGRAMS := $(addprefix $(BUILD)/tests/library/,commands one_command)
$(LINKING_PROGRAMS): $(BUILD)/tests/library/%: $(BUILD)/obj/tests/library/%.o \
                     $(BUILD)/lib/libfarcall.so.0
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ -Wl,-rpath,'$$ORIGIN/../../lib' \
	    $(call pkg_config,--libs cmocka) -o $@
TEST_PROGRAMS += $(LINKING_PROGRAMS)

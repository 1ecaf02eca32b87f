# The stand-in driver, in a current and an old build, and its own tests.
ifneq ($(HAVE_TOOLKIT),)
FAKEGPU := $(BUILD)/tests/fakegpu
FAKEGPU_OBJECTS := $(call objects,$(wildcard tests/fakegpu/*/*.c))
FAKEGPU_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fakegpu/test_*.c))
TEST_PROGRAMS += $(FAKEGPU)/libcuda.so.1 $(FAKEGPU)/old/libcuda.so.1 $(FAKEGPU_TESTS)

$(BUILD)/obj/tests/fakegpu/%.o: FILE_FLAGS = -isystem $(CUDA_HOME)/include
$(BUILD)/obj/tests/fakegpu/machine/compile.o: tests/fakegpu/machine/access.h \
                                              tests/fakegpu/machine/operations.h

$(FAKEGPU)/libcuda.so.1: $(FAKEGPU_OBJECTS)
$(FAKEGPU)/old/libcuda.so.1: $(filter-out %/newer.o,$(FAKEGPU_OBJECTS))
$(FAKEGPU)/libcuda.so.1 $(FAKEGPU)/old/libcuda.so.1:
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete $^ \
	    $(shell $(PKG_CONFIG) --libs libsodium) -ldl -lm -o $@

TEST_PROGRAMS += $(FAKEGPU)/libnvidia-ml.so.1
$(FAKEGPU)/libnvidia-ml.so.1: $(BUILD)/obj/tests/fakegpu/nvml.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared $^ -o $@

$(FAKEGPU_TESTS): $(FAKEGPU)/%: $(BUILD)/obj/tests/fakegpu/%.o \
                  $(BUILD)/obj/tests/fakegpu/harness.o $(FAKEGPU)/libcuda.so.1
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ -L$(CUDA_HOME)/lib64 -lnvrtc \
	    -Wl,-rpath,'$$ORIGIN',-rpath,$(CUDA_HOME)/lib64 \
	    $(shell $(PKG_CONFIG) --libs cmocka) -ldl -lm -o $@
endif

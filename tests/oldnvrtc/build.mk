# A folder for --cuda-home whose NVRTC refuses the options that came after 11.2.
ifneq ($(HAVE_TOOLKIT),)
TEST_PROGRAMS += $(BUILD)/tests/oldnvrtc/libnvrtc.so.11.2

REAL_NVRTC = $(abspath $(firstword $(wildcard $(CUDA_HOME)/lib*/libnvrtc.so.*)))

$(BUILD)/obj/tests/oldnvrtc/nvrtc.o: FILE_FLAGS = -isystem $(CUDA_HOME)/include -fvisibility=default

$(BUILD)/tests/oldnvrtc/libnvrtc.so.11.2: $(BUILD)/obj/tests/oldnvrtc/nvrtc.o
	@mkdir -p $(@D)
	ln -sf $(dir $(REAL_NVRTC))libnvrtc-builtins.so.* $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared $^ -Wl,--no-as-needed $(REAL_NVRTC) \
	    -Wl,-rpath,$(dir $(REAL_NVRTC)) -ldl -o $@
endif

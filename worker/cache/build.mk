# Embeds the kernel sources. The folders are prerequisites so that a removed file is noticed.
EMBEDDED := $(sort $(wildcard kernels/*.h kernels/*/*.h kernels/*/*/*.h kernels/math/*.inc \
                              kernels/gpu/*.cu*))
# The benchmark runs these.
EMBEDDED += $(addprefix examples/,asian.c asian_f32.c european.c pi.c slab.c)
WORKER_OBJECTS += $(BUILD)/obj/embedded_sources.o

$(BUILD)/generated/sources.c: scripts/embed-sources worker/cache/build.mk $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	scripts/embed-sources $(EMBEDDED) >$@

# The usual rule would repeat BUILD in the object's name, and another spelling of it would relink.
$(BUILD)/obj/embedded_sources.o: $(BUILD)/generated/sources.c Makefile | check-dependencies
	$(COMPILE)

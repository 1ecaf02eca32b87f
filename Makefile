# `make` builds the product into build/. It never looks at CUDA and installs nothing.
VERSION := 0.2.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

include scripts/dependencies.mk

# Results must not depend on the compiler's mood, so these come after the user's CFLAGS.
SAME_BITS := -ffp-contract=off -fno-fast-math -fno-math-errno
FC_CPPFLAGS = -D_GNU_SOURCE -DFC_VERSION='"$(VERSION)"' \
              -I. -Iproto/include -Ilauncher/include $(DEPENDENCY_CFLAGS)
FC_CFLAGS = -std=c11 -Wall -Wextra $(if $(WERROR),-Werror) -fPIC -fvisibility=hidden -pthread \
            $(CFLAGS) $(SAME_BITS)

sources = $(sort $(wildcard $(foreach folder,$1,$(folder)/*.c $(folder)/*/*.c $(folder)/*/*/*.c)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

SHARED_OBJECTS := $(call objects,$(call sources,proto) $(wildcard kernels/*.c))
WORKER_OBJECTS := $(call objects,$(filter-out worker/main.c,$(call sources,worker)))
LIBRARY_OBJECTS := $(call objects,$(filter-out launcher/cli/%,$(call sources,launcher)))
SUPPORT_OBJECTS := $(call objects,$(call sources,proto/support))
CLI_OBJECTS := $(call objects,$(call sources,launcher/cli))

# Each part's own flags and generated files.
include $(wildcard worker/*/build.mk)

# An object's headers are recorded under both of its paths, as the next make may spell BUILD the
# other way, and would then leave stale objects.
RECORD_HEADERS = -MMD -MP -MT $(abspath $@) -MT $(patsubst $(CURDIR)/%,%,$(abspath $@)) -MT $@

define COMPILE
@mkdir -p $(@D)
$(CC) $(FC_CPPFLAGS) $(CPPFLAGS) $(FC_CFLAGS) $(FILE_FLAGS) $(RECORD_HEADERS) -c $< -o $@
endef

# The version is compiled into several objects, and a worker must have the coordinator's.
$(BUILD)/obj/%.o: %.c Makefile | check-dependencies
	$(COMPILE)

# Every function of the product, for the worker and the tests to link.
$(BUILD)/obj/internals.a: $(SHARED_OBJECTS) $(WORKER_OBJECTS) $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/farcall-worker: $(BUILD)/obj/worker/main.o $(WORKER_OBJECTS) $(SHARED_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(WORKER_LIBS) -o $@

# One object in which only the public names are global. So the archive cannot clash with its host's
# names, and the command cannot link if it uses any other name of the library's.
$(BUILD)/obj/libfarcall.o: $(LIBRARY_OBJECTS) $(SHARED_OBJECTS)
	$(CC) -r -nostdlib $^ -o $@
	$(OBJCOPY) --localize-hidden $@

$(BUILD)/lib/libfarcall.a: $(BUILD)/obj/libfarcall.o
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/lib/libfarcall.so.0: $(BUILD)/obj/libfarcall.o
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) $^ $(LIBRARY_LIBS) -o $@
	ln -sf $(@F) $(@D)/libfarcall.so

# The library's own copy of these is local to it.
$(BUILD)/obj/support.a: $(SUPPORT_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/farcall: $(CLI_OBJECTS) $(BUILD)/lib/libfarcall.a $(BUILD)/obj/support.a
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

HEADERS := $(BUILD)/include/farcall.h \
           $(patsubst proto/%,$(BUILD)/%,$(wildcard proto/include/farcall/*.h))
$(BUILD)/include/%.h: launcher/include/%.h
	install -D -m 644 $< $@
$(BUILD)/include/%.h: proto/include/%.h
	install -D -m 644 $< $@

.PHONY: all clean
all: $(BUILD)/bin/farcall $(BUILD)/bin/farcall-worker $(BUILD)/lib/libfarcall.so.0 $(HEADERS) \
     $(TASK_TOOLS)

clean:
	rm -rf $(BUILD)

include scripts/install.mk
include bindings/python/build.mk
include tests/build.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

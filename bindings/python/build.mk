# `make python` lays the package out in $(BUILD)/python, where it can be used in place. It has
# Farcall's own programs and library under native/, as a wheel has.
PYTHON_PROGRAM ?= python3
PACKAGE := $(BUILD)/python/farcall
EXTENSION_OBJECTS := $(call objects,$(wildcard bindings/python/extension/*.c))
PYTHON_HEADERS = $(shell '$(PYTHON_PROGRAM)' -c 'import sysconfig; print(sysconfig.get_path("include"))')

$(EXTENSION_OBJECTS): FILE_FLAGS = -isystem '$(PYTHON_HEADERS)'

$(PACKAGE)/_library.abi3.so: $(EXTENSION_OBJECTS) $(BUILD)/lib/libfarcall.so.0
	@mkdir -p $(@D)
	$(CC) $(FC_CFLAGS) $(LDFLAGS) -shared $^ -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/native/lib' -o $@

$(PACKAGE)/native/%:
	@mkdir -p $(@D)
	ln -sfn ../../../$* $@

$(PACKAGE)/%: bindings/python/farcall/%
	install -D -m 644 $< $@

.PHONY: python
python: all $(PACKAGE)/_library.abi3.so $(addprefix $(PACKAGE)/native/,bin lib libexec include) \
        $(patsubst bindings/python/%,$(BUILD)/python/%,$(wildcard bindings/python/farcall/*.*))

# What a wheel holds, which has no links.
.PHONY: install-python
install-python: export TARGET = $(DESTDIR)$(PREFIX)/farcall
install-python: python
	install -D -m 644 -t "$$TARGET" bindings/python/farcall/*.*
	install -m 755 -t "$$TARGET" $(PACKAGE)/_library.abi3.so
	install -D -m 755 -t "$$TARGET/native/bin" $(BUILD)/bin/farcall*
	install -D -m 755 -t "$$TARGET/native/lib" $(BUILD)/lib/libfarcall.so.0
	install -D -m 755 -t "$$TARGET/native/libexec/farcall" $(TASK_TOOLS)
	install -D -m 644 -t "$$TARGET/native/include" $(BUILD)/include/farcall.h
	install -D -m 644 -t "$$TARGET/native/include/farcall" $(BUILD)/include/farcall/*.h
	install -D -m 644 -t "$$TARGET/native/licenses" docs/licenses/*

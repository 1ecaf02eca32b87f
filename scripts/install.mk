# The installed tree names no absolute path, so it may be moved.
PREFIX ?= /usr/local

# The run path lets a program find a library that is in a home folder, on compute nodes too.
$(BUILD)/lib/pkgconfig/farcall.pc: scripts/install.mk Makefile
	@mkdir -p $(@D)
	@printf '%s\n' 'prefix=$${pcfiledir}/../..' 'libdir=$${prefix}/lib' \
	    'includedir=$${prefix}/include' '' 'Name: farcall' 'Version: $(VERSION)' \
	    "Description: Runs work on a cluster's GPUs from a machine that has none" \
	    'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -Wl,-rpath,$${libdir} -lfarcall' \
	    'Libs.private: $(strip $(LIBRARY_LIBS)) -pthread' >$@

$(BUILD)/include/farcall/kernel.h: scripts/join-headers $(filter kernels/%,$(EMBEDDED))
	@mkdir -p $(@D)
	scripts/join-headers kernels/user/installed.h >$@

$(BUILD)/lib/cmake/farcall/%.cmake: scripts/installed/%.cmake Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/share/modulefiles/farcall/$(VERSION): scripts/installed/modulefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@

CMAKE_FILES := $(addprefix $(BUILD)/lib/cmake/farcall/farcall-config,.cmake -version.cmake)
MODULE_FILE := $(BUILD)/share/modulefiles/farcall/$(VERSION)
all: $(BUILD)/lib/pkgconfig/farcall.pc $(BUILD)/include/farcall/kernel.h $(CMAKE_FILES) $(MODULE_FILE)

.PHONY: install
install: export TARGET = $(DESTDIR)$(PREFIX)
install: all
	install -D -m 755 -t "$$TARGET/bin" $(BUILD)/bin/farcall*
	install -d "$$TARGET/libexec/farcall"
	cp -Pf $(TASK_TOOLS) "$$TARGET/libexec/farcall/"
	install -D -m 755 -t "$$TARGET/lib" $(BUILD)/lib/libfarcall.so.0
	ln -sf libfarcall.so.0 "$$TARGET/lib/libfarcall.so"
	install -m 644 -t "$$TARGET/lib" $(BUILD)/lib/libfarcall.a
	install -D -m 644 -t "$$TARGET/lib/pkgconfig" $(BUILD)/lib/pkgconfig/farcall.pc
	install -D -m 644 -t "$$TARGET/lib/cmake/farcall" $(CMAKE_FILES)
	install -D -m 644 -t "$$TARGET/share/modulefiles/farcall" $(MODULE_FILE)
	install -D -m 644 -t "$$TARGET/include" $(BUILD)/include/farcall.h
	install -D -m 644 -t "$$TARGET/include/farcall" $(BUILD)/include/farcall/*.h
	install -D -m 644 -t "$$TARGET/share/doc/farcall" README.md
	cp -R docs "$$TARGET/share/doc/farcall/"
	install -D -m 644 -t "$$TARGET/share/doc/farcall/licenses" docs/licenses/*
	cp -R examples "$$TARGET/share/doc/farcall/"
	@if $(BUILD)/bin/farcall --version >/dev/null 2>&1; then $(MAKE) -s install-help; \
	else echo "farcall cannot run here, so no man pages or completion were made" >&2; fi

# The command writes these from its table of options.
.PHONY: install-help
install-help: export TARGET = $(DESTDIR)$(PREFIX)
install-help:
	install -d "$$TARGET/share/man/man1" "$$TARGET/share/bash-completion/completions"
	umask 022 && $(BUILD)/bin/farcall help --man "$$TARGET/share/man/man1"
	umask 022 && $(BUILD)/bin/farcall help --bash >"$$TARGET/share/bash-completion/completions/farcall"
	install -d "$$TARGET/share/zsh/site-functions"
	umask 022 && $(BUILD)/bin/farcall help --zsh >"$$TARGET/share/zsh/site-functions/_farcall"

.PHONY: dist
dist:
	@scripts/dist $(VERSION)

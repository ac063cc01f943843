# `make` builds build/bpfprof. `make V=1` shows the commands. The other targets (static, arm64,
# install, deb, unit-tests, replay, fuzzers, tidy) are in scripts/make.
VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
# Debian keeps bpftool off a user's PATH. Ubuntu puts a wrapper there, which works only when the
# running kernel's own tools are installed.
BPFTOOL ?= $(shell for tool in bpftool /usr/sbin/bpftool /usr/lib/linux-tools*/bpftool \
	/usr/lib/linux-tools/*/bpftool; do $$tool version >/dev/null 2>&1 && break; tool=bpftool; done; \
	echo $$tool)
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

PACKAGES := libbpf libdw libelf zlib libzstd liblzma ncursesw libevent libseccomp
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
HARDENING_x86_64 := -fcf-protection
HARDENING_aarch64 := -mbranch-protection=standard
# Some compilers define _FORTIFY_SOURCE themselves, and warn when it is defined again.
HARDENING := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
	-fstack-clash-protection -fPIE $(HARDENING_$(MACHINE))
CFLAGS ?= -O2 -g
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DBPFPROF_VERSION='"$(VERSION)"' \
	-Iuser -Iinclude -iquote . -isystem $(BUILD)/generated $(WARNINGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS)
LINK_FLAGS := -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
# Only a few functions of each are used. Taken from the archives, they add nothing to the start.
ARCHIVES := -liberty -l:libcapstone.a -l:libunistring.a -l:libresolv.a
LIBRARIES = $(shell $(PKG_CONFIG) --libs $(PACKAGES) libisal) $(ARCHIVES) -lm -pthread

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

# For the unit tests and the fuzzers.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED := $(BUILD)/sanitized
SANITIZED_SOURCES := $(filter-out user/cli/main.c,$(SOURCES)) \
	$(wildcard tests/unit/support/*.c)

ifeq ($(V),1)
step =
else ifneq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
step = @
else
step = @printf '  %-8s %s\n' $(1) $@;
endif

.DELETE_ON_ERROR:
.PHONY: all clean
all: $(BUILD)/bpfprof

$(BUILD)/bpfprof: $(OBJECTS)
	$(call step,LINK) $(CC) $(CFLAGS) -pie $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(call step,CC) $(COMPILE) -MD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard scripts/make/*.mk))
-include $(OBJECTS:.o=.d)

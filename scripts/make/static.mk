# `make static`: one file that runs on a host with nothing installed.
# Only the files that mention BPFPROF_STATIC are compiled a second time.
STATIC_SOURCES := $(shell grep -l BPFPROF_STATIC $(SOURCES))
STATIC_OBJECTS := $(STATIC_SOURCES:%.c=$(BUILD)/static/%.o) \
	$(filter-out $(STATIC_SOURCES:%.c=$(BUILD)/%.o),$(OBJECTS))
# The ordinary build loads these when it needs them.
LOADED_PACKAGES := libevent_openssl libssl
STATIC_LIBRARIES = $(shell $(PKG_CONFIG) --static --libs $(PACKAGES) $(LOADED_PACKAGES)) $(ARCHIVES) -lm -pthread

.PHONY: static arm64
static: $(BUILD)/bpfprof-static

$(BUILD)/bpfprof-static: $(STATIC_OBJECTS)
	$(call step,LINK) $(CC) $(CFLAGS) -static-pie -Wl,--wrap=dlopen $(LINK_FLAGS) $(LDFLAGS) -o $@ $^ \
		-Wl,--start-group $(STATIC_LIBRARIES) -Wl,--end-group -Wl,-Map,$@.map

# Depending on the ordinary object brings in its generated headers.
$(BUILD)/static/%.o: %.c $(BUILD)/%.o
	@mkdir -p $(@D)
	$(call step,CC) $(COMPILE) -DBPFPROF_STATIC -c -o $@ $<

# `make arm64`: build/arm64/bpfprof-static, cross-built against scripts/fetch-sysroot's libraries.
SYSROOT ?= $(or $(BPFPROF_TEST_CACHE),/var/cache/bpfprof-test)/sysroot-arm64
SYSROOT_LIBRARIES = $(SYSROOT)/usr/lib/aarch64-linux-gnu

arm64:
	@test -d $(SYSROOT) || { echo "no $(SYSROOT): run 'sudo scripts/fetch-sysroot'" >&2; exit 1; }
	@$(MAKE) --no-print-directory static BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc \
		CPPFLAGS='-isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/aarch64-linux-gnu' \
		LDFLAGS=-L$(SYSROOT_LIBRARIES) \
		PKG_CONFIG='PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT_LIBRARIES)/pkgconfig $(PKG_CONFIG)'

# `make install` and `make uninstall` honour PREFIX and DESTDIR. `make deb` builds a package.
PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
MANUALS := $(BUILD)/bpfprof.1 $(BUILD)/completion.bash $(BUILD)/completion.zsh

# Each entry is SOURCE:DESTINATION.
INSTALLED_DATA = $(BUILD)/bpfprof.1:$(PREFIX)/share/man/man1/bpfprof.1 \
	$(BUILD)/completion.bash:$(PREFIX)/share/bash-completion/completions/bpfprof \
	$(BUILD)/completion.zsh:$(ZSH_COMPLETIONS)/_bpfprof \
	$(foreach page,$(wildcard README.md docs/*),$(page):$(PREFIX)/share/doc/bpfprof/$(page))
INSTALLED_UNIT = $(PREFIX)/lib/systemd/system/bpfprof.service

.PHONY: install uninstall deb

$(BUILD)/bpfprof.1: FORMAT := man
$(BUILD)/completion.bash: FORMAT := bash
$(BUILD)/completion.zsh: FORMAT := zsh
$(MANUALS): $(BUILD)/%: packaging/%.in $(BUILD)/bpfprof packaging/from-help packaging/from-help.awk
	$(call step,HELP) packaging/from-help $(FORMAT) $(BUILD)/bpfprof $< >$@

install: $(BUILD)/bpfprof $(MANUALS)
	$(call step,INSTALL) install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/bpfprof"
	@set -e; for entry in $(INSTALLED_DATA); do \
		install -D -m 644 "$${entry%%:*}" "$(DESTDIR)$${entry#*:}"; done
	@install -D -m 644 packaging/bpfprof.service "$(DESTDIR)$(INSTALLED_UNIT)"
	@sed -i 's|^ExecStart=[^ ]*|ExecStart=$(PREFIX)/bin/bpfprof|' "$(DESTDIR)$(INSTALLED_UNIT)"

uninstall:
	@rm -f "$(DESTDIR)$(PREFIX)/bin/bpfprof" "$(DESTDIR)$(INSTALLED_UNIT)"
	@for entry in $(INSTALLED_DATA); do rm -f "$(DESTDIR)$${entry#*:}"; done
	@rmdir "$(DESTDIR)$(PREFIX)/share/doc/bpfprof/docs" "$(DESTDIR)$(PREFIX)/share/doc/bpfprof" \
		2>/dev/null || true

$(BUILD)/library-licences: $(BUILD)/bpfprof-static packaging/library-licences
	$(call step,LIST) packaging/library-licences $<.map >$@

deb: $(BUILD)/bpfprof $(MANUALS) $(BUILD)/library-licences
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb PREFIX=/usr \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	@install -m 644 $(BUILD)/library-licences $(BUILD)/deb/usr/share/doc/bpfprof
	@packaging/build-deb $(BUILD)/deb $(VERSION) $(BUILD)

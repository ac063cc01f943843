# `make tidy`: clang-tidy on each C file that changed since it last passed.
TIDY_SOURCES := $(SOURCES) $(shell find $(wildcard bpf tests) -name '*.c')
TIDY_HEADERS := $(shell find user include bpf -name '*.h')
TIDY_FLAGS = $(SOURCE_FLAGS) -Itests/unit
$(BUILD)/tidy/%.bpf.c.passed: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/tests/workloads/%: TIDY_FLAGS = -D_GNU_SOURCE -Wall -Wextra
# Paths that the analyzer may try in a function. Its default of 225,000 takes seven times as long.
TIDY_BUDGET ?= 30000

.PHONY: tidy
tidy: $(TIDY_SOURCES:%=$(BUILD)/tidy/%.passed)

# The program comes first for its generated headers.
$(BUILD)/tidy/%.passed: % .clang-tidy $(TIDY_HEADERS) | $(BUILD)/bpfprof
	@mkdir -p $(@D)
	$(call step,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_BUDGET) 2>$@.log || { cat $@.log; exit 1; }
	@mv $@.log $@

# `make fuzzers`: one libFuzzer program for each tests/fuzz/fuzz_*.c, under ASan and UBSan.
FUZZ := $(BUILD)/fuzz
FUZZ_OBJECTS := $(SANITIZED_SOURCES:%.c=$(FUZZ)/%.o)
FUZZERS := $(patsubst tests/fuzz/%.c,$(FUZZ)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzzers
fuzzers: $(FUZZERS)

$(FUZZ)/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(call step,CC) $(CLANG) $(SOURCE_FLAGS) -Wno-missing-prototypes -Itests/unit $(SANITIZE) \
		-fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

$(FUZZ)/libbpfprof.a: $(FUZZ_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.o $(FUZZ)/libbpfprof.a
	$(call step,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES) -lcmocka

-include $(FUZZ_OBJECTS:.o=.d) $(wildcard $(FUZZ)/tests/fuzz/*.d)

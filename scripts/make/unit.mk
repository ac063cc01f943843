# Unit tests: one cmocka program for each tests/unit/test_*.c, under ASan and UBSan.
# They need no privileges.
SANITIZED_OBJECTS := $(SANITIZED_SOURCES:%.c=$(SANITIZED)/%.o)
UNIT_TESTS := $(patsubst %.c,$(SANITIZED)/%,$(wildcard tests/unit/test_*.c))

$(SANITIZED)/%.o: %.c | $(GENERATED_HEADERS)
	@mkdir -p $(@D)
	$(call step,CC) $(CC) $(SOURCE_FLAGS) -Itests/unit $(SANITIZE) -MD -MP -c -o $@ $<

$(SANITIZED)/libbpfprof.a: $(SANITIZED_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(SANITIZED)/libbpfprof.a
	$(call step,LINK) $(CC) $(SANITIZE) -o $@ $^ $(LIBRARIES) -lcmocka

.PHONY: unit-test-programs unit-tests $(UNIT_TESTS:=.run)
unit-test-programs: $(UNIT_TESTS)
unit-tests: $(UNIT_TESTS:=.run)

$(UNIT_TESTS:=.run): %.run: %
	@$<

# `make check` adds the tests that need no privileges, browser or downloads.
CHECK_FILES := support report views output_files manual symbolize symbol_names symbol_hostile
.PHONY: check
check: all unit-tests
	@PYTHONDONTWRITEBYTECODE=1 BPFPROF=$(abspath $(BUILD))/bpfprof /usr/bin/python3 -m pytest -q \
		--numprocesses 2 --dist loadgroup -m 'not root' $(CHECK_FILES:%=tests/e2e/*/test_%.py)

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)

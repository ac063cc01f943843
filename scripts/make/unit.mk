# Unit tests: one cmocka program for each tests/unit/test_*.c, under ASan and UBSan.
# They link everything but user/capture's users, so they need no privileges.
SANITIZED := $(BUILD)/sanitized
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED_OBJECTS := $(patsubst %.c,$(SANITIZED)/%.o,\
	$(filter-out user/capture/% user/cli/main.c,$(SOURCES)) $(wildcard tests/unit/support/*.c))
UNIT_TESTS := $(patsubst %.c,$(SANITIZED)/%,$(wildcard tests/unit/test_*.c))

$(SANITIZED)/%.o: %.c
	@mkdir -p $(@D)
	$(call step,CC) $(CC) $(SOURCE_FLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(SANITIZED)/libbpfprof.a: $(SANITIZED_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(SANITIZED)/libbpfprof.a
	$(call step,LINK) $(CC) $(SANITIZE) -o $@ $^ $(LIBRARIES) -lcmocka

.PHONY: unit-tests
unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

-include $(SANITIZED_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)

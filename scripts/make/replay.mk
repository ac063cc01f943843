# The replay harness, under ASan and UBSan: a bpfprof that also writes a tape, and its player.
REPLAY := $(SANITIZED)/tests/replay

.PHONY: replay
replay: $(REPLAY)/bpfprof $(REPLAY)/replay

$(REPLAY)/bpfprof: $(REPLAY)/taping.o $(SANITIZED)/user/cli/main.o $(SANITIZED)/libbpfprof.a
	$(call step,LINK) $(CC) $(SANITIZE) -Wl,--wrap=capture_start,--wrap=capture_take -o $@ $^ \
		$(LIBRARIES)

$(REPLAY)/replay: $(REPLAY)/replay.o $(SANITIZED)/libbpfprof.a
	$(call step,LINK) $(CC) $(SANITIZE) -o $@ $^ $(LIBRARIES)

-include $(wildcard $(REPLAY)/*.d $(SANITIZED)/user/cli/main.d)

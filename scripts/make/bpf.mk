# The BPF object, and the skeleton header that embeds it.
BPF_ARCH := $(if $(filter aarch64 arm64,$(MACHINE)),arm64,x86)
BPF_FLAGS := -target bpf -mcpu=v2 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude -Ivmlinux \
	-fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -Wno-unused-parameter
SKELETON := $(BUILD)/generated/sampler.skel.h

$(BUILD)/bpf/sampler.bpf.o: bpf/sampler.bpf.c $(wildcard bpf/*.h include/*.h vmlinux/*.h)
	@mkdir -p $(@D)
	$(call step,BPF) $(CLANG) $(BPF_FLAGS) $(filter -Werror,$(CFLAGS)) -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(SKELETON): $(BUILD)/bpf/sampler.bpf.o
	@mkdir -p $(@D)
	$(if $(BPFTOOL),,$(error bpftool was not found: install it, or set BPFTOOL))
	$(call step,SKELETON) $(BPFTOOL) gen object $(<D)/sampler.o $< && \
		$(BPFTOOL) gen skeleton $(<D)/sampler.o name sampler_bpf > $@

$(BUILD)/user/capture/kernel/sampler.o: $(SKELETON)
# -MMD leaves out system headers, such as the skeleton, and ccache would then reuse old BPF code.
$(BUILD)/user/capture/kernel/sampler.o: DEPENDENCIES := -MD

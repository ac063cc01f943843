# The BPF objects, the skeleton headers that embed them, and the headers that list the folders of
# bpf/runtimes and bpf/sources.
GENERATED := $(BUILD)/generated
BPF_ARCH := $(if $(filter aarch64 arm64,$(MACHINE)),arm64,x86)
BPF_FLAGS := -target bpf -mcpu=v2 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -iquote . -Iinclude \
	-Ivmlinux -I$(GENERATED) -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -Wno-unused-parameter
BPF_HEADERS := $(shell find bpf include vmlinux -name '*.h') bpf/programs.bpf.c
LISTS := $(addprefix $(GENERATED)/each_,contract.h runtime_hooks.h trigger_programs.h)
SKELETONS := $(patsubst bpf/%.bpf.c,$(GENERATED)/%.skel.h,$(wildcard bpf/*.bpf.c))

$(GENERATED)/each_contract.h: $(wildcard bpf/*/*/contract.h)
$(GENERATED)/each_runtime_hooks.h: $(wildcard bpf/runtimes/*/hooks.h)
$(GENERATED)/each_trigger_programs.h: $(wildcard bpf/sources/*/programs.h)
$(LISTS): include/seams.h
	@mkdir -p $(@D)
	$(call step,LIST) printf '#include "%s"\n' $(sort $(filter bpf/%,$^)) >$@

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(BPF_HEADERS) $(LISTS)
	@mkdir -p $(@D)
	$(call step,BPF) $(CLANG) $(BPF_FLAGS) $(filter -Werror,$(CFLAGS)) -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(SKELETONS): $(GENERATED)/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(if $(BPFTOOL),,$(error bpftool was not found: install it, or set BPFTOOL))
	$(call step,SKELETON) $(BPFTOOL) gen object $(<D)/$*.o $< && \
		$(BPFTOOL) gen skeleton $(<D)/$*.o name $*_bpf > $@

# Every object is built after these, and the compiler then notes which it used.
GENERATED_HEADERS := $(LISTS) $(SKELETONS)
$(OBJECTS): | $(GENERATED_HEADERS)

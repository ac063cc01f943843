/* The code cache's compiled methods and stubs, and what the compilers noted of places in them. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* Each fails unless the blob is in use and has code at `address`. */
bool jvm_find_blob(const struct jvm *jvm, uint64_t address, struct hotspot_blob *blob);
bool jvm_read_blob(const struct jvm *jvm, uint64_t block, uint64_t address,
                   struct hotspot_blob *blob);

/* Valid until the next call. "" if it cannot be read. */
const char *jvm_stub_name(struct jvm *jvm, const struct hotspot_blob *blob);

/* A call, a safepoint, or with -XX:+DebugNonSafepoints the end of any run of instructions. */
struct described_place {
    uint64_t pc; /* 0 for none */
    uint32_t scope;
};

/* The first at `pc` or after it. Fails if the method's list cannot be read. */
bool jvm_find_place(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                    struct described_place *place);

/* The one that code which was interrupted at `pc` would most likely have come to next. */
bool jvm_find_coming_place(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                           struct described_place *place);

/* Appends the inlined calls at a place, innermost first. With no scope, only the method itself. */
bool jvm_expand_scope(struct jvm *jvm, const struct hotspot_blob *blob, uint32_t scope,
                      symbol_frames *calls);

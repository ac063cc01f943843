#include "runtimes/hotspot/thawing.h"

#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/methods.h"

enum {
    MOST_THAWED_BYTES = 32768
};

static bool is_entering_method(const char *name)
{
    return strcmp(name, "jdk.internal.vm.Continuation.run") == 0;
}

static bool is_entered_by_interpreter(struct jvm *jvm, struct hotspot_walker *walker, uint64_t fp)
{
    uint64_t caller_fp = hotspot_stack(walker, fp);
    if (caller_fp - fp > TARGET_PAGE_SIZE)
        return false;
    uint64_t address = hotspot_stack(walker, caller_fp - HOTSPOT_METHOD_SLOT);
    uint32_t identity = hotspot_identify(walker, address, true);
    const struct java_method *method = identity ? jvm_find_method(jvm, address, identity) : NULL;
    return method && is_entering_method(method->name);
}

static bool is_entered_by_compiled_code(struct jvm *jvm, uint64_t pc)
{
    struct hotspot_blob blob;
    struct described_place place;
    symbol_frames calls = {0};
    bool is_entered = jvm_find_blob(jvm, pc - 1, &blob) && blob.level &&
                      jvm_find_place(jvm, &blob, pc, &place) && place.pc == pc &&
                      jvm_expand_scope(jvm, &blob, place.scope, &calls) &&
                      is_entering_method(calls.items[0].name);
    vector_deinit(&calls);
    return is_entered;
}

uint64_t jvm_find_entry_above(struct jvm *jvm, struct hotspot_walker *walker)
{
    uint64_t lowest = roundup(walker->at->registers[REGISTER_SP], 16) + HOTSPOT_ENTRY_SIZE;
    for (uint64_t fp = lowest; fp - lowest < MOST_THAWED_BYTES; fp += 16) {
        uint64_t pc = hotspot_stack(walker, fp + 8) & CODE_ADDRESS_MASK;
        if (walker->snapshot->failed_address)
            return 0;
        /* The room is full of old frames, so only the caller's name can tell. */
        if (hotspot_entry_arguments(walker, fp) >= 0 &&
            (hotspot_is_in(&jvm->vm.interpreter, pc) ? is_entered_by_interpreter(jvm, walker, fp)
                                                     : is_entered_by_compiled_code(jvm, pc)))
            return fp;
    }
    return 0;
}

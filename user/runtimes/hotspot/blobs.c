#include "runtimes/hotspot/blobs.h"

#include "runtimes/hotspot/code_paths.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/stream.h"
#include "runtimes/hotspot/walker.h"

enum {
    ADAPTER_KIND = 3,
    MOST_HOPS = 4096,
    MOST_INLINED = 128,
    MOST_SKIPPED_PLACES = 16,
};

bool jvm_read_blob(const struct jvm *jvm, uint64_t block, uint64_t address,
                   struct hotspot_blob *blob)
{
    const struct hotspot_blob_layout *layout = &jvm->vm.blob;
    uint64_t header[HOTSPOT_MAX_HEADER / sizeof(uint64_t)] = {0};
    *blob = (struct hotspot_blob){0};
    return target_memory_read(jvm->memory, block, header,
                              layout->block_header_size + layout->method_header_size) &&
           hotspot_decode_blob(layout, (const uint8_t *)header, block, address, blob);
}

bool jvm_find_blob(const struct jvm *jvm, uint64_t address, struct hotspot_blob *blob)
{
    struct hotspot_walker walker = jvm_walker(jvm);
    for (const struct hotspot_heap *heap = jvm->vm.heaps; heap < jvm->vm.heaps + HOTSPOT_MAX_HEAPS;
         heap++)
        if (hotspot_is_in(&heap->range, address))
            return jvm_read_blob(jvm, hotspot_find_block(&walker, heap, address, MOST_HOPS),
                                 address, blob);
    return false;
}

const char *jvm_stub_name(struct jvm *jvm, const struct hotspot_blob *blob)
{
    /* One that was loaded from an AOT cache is named by its arguments' types, as in "LI". */
    const struct vm_entry *kind = vm_structs_find(&jvm->structs, "CodeBlob::_kind");
    if (kind && target_memory_number(jvm->memory, blob->start + kind->value, 1) == ADAPTER_KIND)
        return "I2C/C2I adapters";
    uint64_t name = target_memory_pointer(jvm->memory, blob->block + jvm->vm.blob.name.offset);
    return target_memory_text(jvm->memory, name, jvm->stub_name, sizeof(jvm->stub_name))
               ? jvm->stub_name
               : "";
}

/* The header's field at `field` is an offset, from the blob or from the pointer at `base`. */
static uint64_t find_section(const struct jvm *jvm, const struct hotspot_blob *blob, uint32_t base,
                             uint32_t field)
{
    return (base ? target_memory_pointer(jvm->memory, blob->start + base) : blob->start) +
           target_memory_number(jvm->memory, blob->start + field, 4);
}

bool jvm_find_place(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                    struct described_place *place)
{
    const struct scope_layout *layout = &jvm->scopes;
    uint64_t first = find_section(jvm, blob, layout->base, layout->places);
    uint32_t count =
        (find_section(jvm, blob, layout->base, layout->places_end) - first) / layout->place_size;
    uint32_t low = 0;
    int32_t offset;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!target_memory_read(jvm->memory,
                                first + (uint64_t)middle * layout->place_size + layout->place_pc,
                                &offset, sizeof(offset)))
            return false;
        if (offset < (int64_t)(pc - blob->code))
            low = middle + 1;
        else
            high = middle;
    }
    *place = (struct described_place){0};
    /* Some places have no scope, such as the one that ends the list. */
    for (uint32_t i = low; i < count && i - low < MOST_SKIPPED_PLACES && !place->scope; i++) {
        uint64_t entry = first + (uint64_t)i * layout->place_size;
        if (!target_memory_read(jvm->memory, entry + layout->place_pc, &offset, sizeof(offset)))
            return false;
        place->scope = target_memory_number(jvm->memory, entry + layout->place_scope, 4);
        place->pc = place->scope ? blob->code + offset : 0;
    }
    return true;
}

static uint64_t find_scopes(const struct jvm *jvm, const struct hotspot_blob *blob)
{
    const struct scope_layout *layout = &jvm->scopes;
    return layout->scopes.size == sizeof(uint64_t)
               ? target_memory_pointer(jvm->memory, blob->start + layout->scopes.value)
               : find_section(jvm, blob, layout->base, layout->scopes.value);
}

/* Only a safepoint says where the locals are. They follow the caller, the method and the index. */
static bool is_safepoint(const struct jvm *jvm, const struct hotspot_blob *blob, uint32_t scope)
{
    struct jvm_stream stream = {jvm, find_scopes(jvm, blob) + scope, false};
    for (int i = 0; i < 3; i++)
        jvm_stream_unsigned(&stream);
    return jvm_stream_unsigned(&stream) != 0;
}

bool jvm_find_coming_place(const struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                           struct described_place *place)
{
    /* A place describes the instructions that lead up to it. */
    if (!jvm_find_place(jvm, blob, pc + 1, place))
        return false;
    if (place->scope && !is_safepoint(jvm, blob, place->scope))
        return true;
    /* The end of a loop lies after its safepoint, and belongs with it. */
    uint64_t target = jvm_find_turn(jvm, blob, pc, place->pc ?: blob->call_stubs);
    struct described_place there;
    /* Whatever is described after a return, this code does not lead to it. */
    if (target == TURN_TO_CALLER)
        *place = (struct described_place){0};
    else if (target && jvm_find_place(jvm, blob, target + 1, &there) && there.scope &&
             is_safepoint(jvm, blob, there.scope))
        *place = there;
    return true;
}

bool jvm_expand_scope(struct jvm *jvm, const struct hotspot_blob *blob, uint32_t scope,
                      symbol_frames *calls)
{
    const struct scope_layout *layout = &jvm->scopes;
    uint64_t outermost = target_memory_pointer(jvm->memory, blob->start + layout->method);
    uint64_t metadata = find_section(jvm, blob, layout->metadata_base, layout->metadata);
    if (layout->oops_size.size)
        metadata += target_memory_number(jvm->memory, blob->start + layout->oops_size.value,
                                         layout->oops_size.size);
    uint64_t scopes = find_scopes(jvm, blob);
    for (int depth = 0; depth < MOST_INLINED; depth++) {
        uint64_t address = outermost;
        uint64_t index = UINT64_MAX;
        if (scope) {
            struct jvm_stream stream = {jvm, scopes + scope, false};
            scope = jvm_stream_unsigned(&stream);
            uint64_t number = jvm_stream_unsigned(&stream);
            /* The index is written plus 1, since a method's entry is at -1. */
            index = jvm_stream_unsigned(&stream);
            index -= index > 0;
            if (stream.failed || !number)
                return false;
            address =
                target_memory_pointer(jvm->memory, metadata + (number - 1) * sizeof(uint64_t));
        }
        const struct java_method *method = jvm_find_compiled_method(jvm, address, blob);
        if (!method)
            return false;
        vector_push(calls, java_method_frame(method, index));
        /* Data that has been freed meanwhile would not lead back to the method itself. */
        if (!scope)
            return address == outermost;
    }
    return false;
}

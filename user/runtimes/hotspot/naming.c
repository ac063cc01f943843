#include "runtimes/hotspot/naming.h"

#include "base/text.h"
#include "runtimes/hotspot/blobs.h"
#include "runtimes/hotspot/code_paths.h"
#include "runtimes/hotspot/methods.h"

enum {
    LEVEL_OF_C2 = 4,
    MOST_ROUTINES = 1024,
};

static enum stack_end name_interpreted(struct jvm *jvm, const struct generated_frame *frame,
                                       struct frame_naming *naming)
{
    const struct java_method *method =
        jvm_find_method(jvm, HOTSPOT_ADDRESS(frame->place), frame->identity);
    if (!method)
        return STACK_CODE_GONE;
    naming->tier = method->bytecode_size ? "interpreted" : "native";
    /* During a collection, JDK 8 keeps an index in the frame instead of an address. */
    uint64_t index = HOTSPOT_ADDRESS(frame->position);
    if (index > UINT16_MAX)
        index -= method->bytecodes;
    uint64_t offset = HOTSPOT_INTERPRETER_OFFSET(frame->position);
    vector_for_each(template, &jvm->unsaving_templates) {
        if (offset >= template->start && offset < template->end) {
            index = jvm_find_bytecode(jvm, method, template->bytecode, index);
            break;
        }
    }
    vector_push(&naming->calls, java_method_frame(method, index));
    return STACK_GOES_ON;
}

/* JDK 26 says "Stub Generator dsin_stub" for "dsin", and 27 "dsin_stub (stub gen)". */
static const char *undecorate(char *name)
{
    static const char prefix[] = "Stub Generator ";
    bool has_prefix = starts_with(name, prefix);
    char *suffix = has_prefix ? strrchr(name, '_') : strstr(name, "_stub (stub gen)");
    if (suffix && starts_with(suffix, "_stub"))
        *suffix = '\0';
    return has_prefix ? name + strlen(prefix) : name;
}

/* One blob holds many of the JVM's routines, such as jbyte_arraycopy. Gives NULL for none. */
static const char *find_routine(struct jvm *jvm, uint64_t pc)
{
    struct {
        uint64_t next, group, name, rest[3];
    } entry = {.next = jvm->routines ? target_memory_pointer(jvm->memory, jvm->routines) : 0};
    /* JDK 8 has a number before the bounds. */
    const uint64_t *bounds = &entry.rest[jvm->release == 8];
    for (int i = 0; i < MOST_ROUTINES && entry.next &&
                    target_memory_read(jvm->memory, entry.next, &entry, sizeof(entry));
         i++)
        if (bounds[0] <= pc && pc < bounds[1] &&
            target_memory_text(jvm->memory, entry.name, jvm->stub_name, sizeof(jvm->stub_name)))
            return undecorate(jvm->stub_name);
    return NULL;
}

static enum stack_end name_stub(struct jvm *jvm, const struct hotspot_blob *blob, uint64_t pc,
                                struct frame_naming *naming)
{
    const char *name = pc == jvm->vm.call_stub_return ? "call_stub" : jvm_stub_name(jvm, blob);
    if (strstr(name, "StubRoutines"))
        name = find_routine(jvm, pc) ?: jvm_stub_name(jvm, blob);
    naming->tier = "stub";
    vector_push(&naming->calls, {.name = name, .system_name = "", .file = ""});
    return *name ? STACK_GOES_ON : STACK_CODE_GONE;
}

static enum stack_end name_compiled(struct jvm *jvm, const struct hotspot_blob *blob,
                                    uint64_t position, struct frame_naming *naming)
{
    uint64_t pc = blob->block + (uint32_t)position;
    struct described_place place = {0};
    /* What the kernel took for its return address is then left over from some earlier call. */
    if ((position & HOTSPOT_SIZE_IS_ASSUMED) && jvm_has_pushed_more(jvm, blob, pc))
        return STACK_FRAME_IN_FLUX;
    if (blob->level && !(position & HOTSPOT_OUTSIDE_BODY) &&
        !(position & HOTSPOT_WAS_INTERRUPTED ? jvm_find_coming_place(jvm, blob, pc, &place)
                                             : jvm_find_place(jvm, blob, pc, &place)))
        return STACK_CODE_GONE;
    if (blob->level && (position & HOTSPOT_CALLED_JAVA) && place.pc != pc)
        return STACK_NOT_CODE;
    /* A barrier's slow path lies at the method's end, and its call is not described. */
    if (blob->level && !(position & (HOTSPOT_OUTSIDE_BODY | HOTSPOT_WAS_INTERRUPTED)) &&
        place.pc != pc && !jvm_find_coming_place(jvm, blob, pc, &place))
        return STACK_CODE_GONE;
    naming->tier = !blob->level ? "native" : blob->level < LEVEL_OF_C2 ? "C1" : "C2";
    if (!jvm_expand_scope(jvm, blob, place.scope, &naming->calls))
        return STACK_CODE_GONE;
    /* A walk that comes from frozen frames does not see it, so no stack shows it. */
    if (strcmp(naming->calls.items[0].name, "jdk.internal.vm.Continuation.enterSpecial") == 0)
        naming->calls.count = 0;
    else if (!blob->level && (position & HOTSPOT_CALLED_JAVA))
        return STACK_NOT_CODE; /* no other native method calls Java but through C++ */
    return STACK_GOES_ON;
}

enum stack_end jvm_name_frame(struct jvm *jvm, const struct generated_frame *frame,
                              struct frame_naming *naming)
{
    jvm_limit_methods(jvm);
    bool is_interpreted = frame->place & HOTSPOT_INTERPRETED;
    if (is_interpreted && frame->identity == IDENTITY_OF_NO_METHOD)
        return STACK_CODE_GONE;
    jvm_note_identity(jvm, HOTSPOT_ADDRESS(frame->place), frame->identity);
    if (is_interpreted)
        return name_interpreted(jvm, frame, naming);
    uint64_t block = HOTSPOT_ADDRESS(frame->place);
    uint64_t pc = block + (uint32_t)frame->position;
    struct hotspot_blob blob;
    if (!jvm_read_blob(jvm, block, pc - !(frame->position & HOTSPOT_WAS_INTERRUPTED), &blob) ||
        blob.identity != frame->identity)
        return STACK_CODE_GONE;
    return blob.is_method ? name_compiled(jvm, &blob, frame->position, naming)
                          : name_stub(jvm, &blob, pc, naming);
}

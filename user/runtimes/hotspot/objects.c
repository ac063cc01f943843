#include "runtimes/hotspot/objects.h"

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/stream.h"
#include "runtimes/hotspot/walker.h"

enum {
    MOST_FLAGS = 4096,
    MOST_CORE_CLASSES = 192,
    MOST_FIELDS = 256,
    /* In JDK 21's stream of fields, each of these flags means that one more number follows. */
    OPTIONAL_NUMBERS = 1 << 0 | 1 << 2 | 1 << 4,
};

/* The value of a -XX option that is true or false, or `otherwise` if this release lacks it. */
static bool read_flag(const struct jvm *jvm, const char *wanted, bool otherwise)
{
    const struct vm_entry *type = vm_structs_find(&jvm->structs, "JVMFlag Flag");
    uint64_t flag = jvm_read_static(jvm, "JVMFlag::flags Flag::flags");
    uint64_t count = jvm_read_static(jvm, "JVMFlag::numFlags Flag::numFlags");
    for (size_t i = 0; type && i < MIN(count, MOST_FLAGS); i++, flag += type->value) {
        char name[32];
        if (target_memory_text(jvm->memory, jvm_read_field(jvm, flag, "JVMFlag::_name Flag::_name"),
                               name, sizeof(name)) &&
            strcmp(name, wanted) == 0)
            return target_memory_number(jvm->memory,
                                        jvm_read_field(jvm, flag, "JVMFlag::_addr Flag::_addr"), 1);
    }
    return otherwise;
}

static void find_chunk_layout(struct jvm *jvm)
{
    uint64_t continuation = jvm_find_core_class(jvm, "jdk/internal/vm/Continuation");
    uint64_t chunk = jvm_find_core_class(jvm, "jdk/internal/vm/StackChunk");
    jvm->vm.chunk = (struct hotspot_chunk_layout){
        .tail = jvm_find_field(jvm, continuation, "tail"),
        .parent = jvm_find_field(jvm, chunk, "parent"),
        .sp = jvm_find_field(jvm, chunk, "sp"),
        .bottom = jvm_find_field(jvm, chunk, "bottom") ?: jvm_find_field(jvm, chunk, "size"),
        .argument_size = jvm_find_field(jvm, chunk, "argsize"),
        /* The size of its fields, with flags in the lowest bits. */
        .frames = jvm_read_field(jvm, chunk, "Klass::_layout_helper") & ~7U,
    };
}

void jvm_find_object_layouts(struct jvm *jvm)
{
    jvm->vm.references = (struct hotspot_references){
        .narrow_base = jvm_read_static(jvm, "CompressedOops::_base Universe::_narrow_oop._base "
                                            "CompressedOops::_narrow_oop._base"),
        .narrow_shift = jvm_read_static(jvm, "CompressedOops::_shift Universe::_narrow_oop._shift "
                                             "CompressedOops::_narrow_oop._shift"),
        .is_narrow = read_flag(jvm, "UseCompressedOops", false),
        .is_coloured =
            read_flag(jvm, "UseZGC", false) && read_flag(jvm, "ZGenerational", jvm->release >= 24),
    };
    jvm->array_length = read_flag(jvm, "UseCompactObjectHeaders", false)     ? 8
                        : read_flag(jvm, "UseCompressedClassPointers", true) ? 12
                                                                             : 16;
    jvm->array_data = roundup(jvm->array_length + 4, jvm->release < 23 ? 8 : 4);
    if (jvm->release >= 19)
        find_chunk_layout(jvm);
}

/* They are in one array, of which Object is the first. */
uint64_t jvm_find_core_class(const struct jvm *jvm, const char *name)
{
    const struct vm_entry *first = vm_structs_find(
        &jvm->structs,
        "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)] "
        "SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]");
    for (size_t i = 0; first && i < MOST_CORE_CLASSES; i++) {
        uint64_t address = target_memory_pointer(jvm->memory, first->value + i * sizeof(uint64_t));
        AUTO_FREE char *found = jvm_read_symbol(
            jvm, target_memory_pointer(jvm->memory, address + jvm->vm.method.class_name));
        if (found && strcmp(found, name) == 0)
            return address;
    }
    return 0;
}

static bool is_called(const struct jvm *jvm, uint64_t class_address, uint32_t index,
                      const char *name)
{
    AUTO_FREE char *found = jvm_read_constant(
        jvm, jvm_read_field(jvm, class_address, "InstanceKlass::_constants"), index);
    return found && strcmp(found, name) == 0;
}

/* Up to JDK 20, each field has six short numbers, in an array after its length. */
static uint32_t find_in_array(const struct jvm *jvm, uint64_t class_address, const char *name)
{
    struct {
        uint16_t access, name, signature, initial_value;
        uint32_t tagged_offset;
    } field;
    uint64_t entry = jvm_read_field(jvm, class_address, "InstanceKlass::_fields") + 4;
    uint64_t count = jvm_read_field(jvm, class_address, "InstanceKlass::_java_fields_count");
    for (size_t i = 0; i < MIN(count, MOST_FIELDS); i++, entry += sizeof(field))
        if (target_memory_read(jvm->memory, entry, &field, sizeof(field)) &&
            is_called(jvm, class_address, field.name, name))
            return field.tagged_offset >> 2;
    return 0;
}

uint32_t jvm_find_field(const struct jvm *jvm, uint64_t class_address, const char *name)
{
    uint64_t array = jvm_read_field(jvm, class_address, "InstanceKlass::_fieldinfo_stream");
    if (!array)
        return find_in_array(jvm, class_address, name);
    struct jvm_stream stream = {jvm, array + 4, false};
    uint32_t count = jvm_stream_unsigned(&stream);
    jvm_stream_unsigned(&stream); /* how many the JVM has added */
    for (size_t i = 0; i < MIN(count, MOST_FIELDS); i++) {
        uint32_t name_index = jvm_stream_unsigned(&stream);
        jvm_stream_unsigned(&stream); /* its type */
        uint32_t offset = jvm_stream_unsigned(&stream);
        jvm_stream_unsigned(&stream); /* its access */
        for (int left = __builtin_popcount(jvm_stream_unsigned(&stream) & OPTIONAL_NUMBERS); left;
             left--)
            jvm_stream_unsigned(&stream);
        if (is_called(jvm, class_address, name_index, name))
            return offset;
    }
    return 0;
}

uint64_t jvm_read_root(const struct jvm *jvm, uint64_t slot)
{
    uint64_t reference = target_memory_pointer(jvm->memory, slot);
    return jvm->vm.references.is_coloured ? hotspot_uncolour(reference) : reference;
}

uint64_t jvm_read_reference(const struct jvm *jvm, uint64_t field)
{
    const struct hotspot_references *references = &jvm->vm.references;
    return hotspot_decode_reference(
        references, target_memory_number(jvm->memory, field, references->is_narrow ? 4 : 8));
}

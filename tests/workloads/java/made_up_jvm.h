/*
 * As much of a JVM as bpfprof reads, in one piece of memory: the tables that describe it, one class
 * with one method, that method compiled for x86-64, the stub that calls it, and a thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct field_entry {
    const char *owner, *name, *type;
    uint64_t is_static, offset;
    const void *address;
};

struct type_entry {
    const char *name;
    uint64_t size;
};

struct fake_symbol {
    uint16_t hash, length;
    char body[28];
};

/* It stands for the Method, its ConstMethod, its ConstantPool and its class. */
struct fake_method {
    const void *self;
    const struct fake_symbol *class_name;
    const uint8_t *fields;
    uint8_t field_stream[24];
    uint16_t code_size, name_index, file_index, flags;
    int32_t pool_length;
    const struct fake_symbol *constants[3];
    uint8_t bytecodes[8];
    uint8_t lines[32];
};

struct fake_place {
    int32_t pc, scope;
};

struct fake_blob {
    _Alignas(64) uint64_t is_used;
    const char *name;
    const struct fake_method *method;
    int32_t size, header_size, code_offset, frame_size, frame_complete, compile_id, level, zero;
    int32_t places_offset, scopes_offset, metadata_offset;
    uint8_t code[32];
    const struct fake_method *metadata[128];
    struct fake_place places[2];
    uint8_t scopes[640];
};

/* It stands for the JavaThread, its java.lang.Thread, and that one's name. */
struct fake_thread {
    const void *self;
    int32_t id, length;
    char name[32];
    const void *string, *next;
    uint8_t coder;
};

struct made_up_jvm {
    struct fake_blob stub, compiled;
    const char *codelet_name; /* the interpreter is this one piece */
    uint64_t codelet_size, interpreter_code[14];
    uint8_t segment_map[2 * sizeof(struct fake_blob) / 64];

    uint64_t heap[4], *heap_list;
    struct fake_method method, thread_class, string_class;
    const struct fake_method *core_classes[2];
    struct fake_symbol symbols[9];
    struct fake_thread thread;
    struct field_entry fields[96];
    struct type_entry types[8];
    uint64_t statics[32];
    char text[4096];
    size_t field_count, static_count, symbol_count, text_size;
    uint64_t exports[12]; /* in the order of enum hotspot_export */
    uint64_t *release;
};

enum {
    BLOCK_HEADER = offsetof(struct fake_blob, name),
    STUB_RETURN = 9,
};

#define IN_BLOB(member) (offsetof(struct fake_blob, member) - BLOCK_HEADER)
#define IN_METHOD(member) offsetof(struct fake_method, member)
#define IN_THREAD(member) offsetof(struct fake_thread, member)

static inline const char *keep_text(struct made_up_jvm *jvm, const char *text, size_t length)
{
    char *kept = memcpy(jvm->text + jvm->text_size, text, length);
    jvm->text_size += length + 1;
    return kept;
}

/* `name` is as in "Type::field". */
static inline struct field_entry *add_field(struct made_up_jvm *jvm, const char *name,
                                            const char *type, size_t offset)
{
    const char *field = strstr(name, "::") + 2;
    struct field_entry *entry = &jvm->fields[jvm->field_count++];
    *entry = (struct field_entry){keep_text(jvm, name, field - name - 2),
                                  keep_text(jvm, field, strlen(field)),
                                  keep_text(jvm, type, strlen(type)), .offset = offset};
    return entry;
}

static inline uint64_t *add_static(struct made_up_jvm *jvm, const char *name, uintptr_t value)
{
    struct field_entry *entry = add_field(jvm, name, "", 0);
    uint64_t *place = &jvm->statics[jvm->static_count++];
    *place = value;
    entry->is_static = 1;
    entry->address = place;
    return place;
}

/* For a structure of which there is only one, and which is said to be at `statics`. */
static inline void add_member(struct made_up_jvm *jvm, const char *name, uintptr_t value)
{
    add_field(jvm, name, "", jvm->static_count * sizeof(uint64_t));
    jvm->statics[jvm->static_count++] = value;
}

static inline void describe_structures(struct made_up_jvm *jvm)
{
    static const struct {
        const char *name, *type;
        size_t offset;
    } fields[] = {
        {"HeapBlock::Header::_used", "bool", 0},
        {"CodeBlob::_name", "", IN_BLOB(name)},
        {"CodeBlob::_size", "int", IN_BLOB(size)},
        {"CodeBlob::_header_size", "int", IN_BLOB(header_size)},
        {"CodeBlob::_code_offset", "int", IN_BLOB(code_offset)},
        {"CodeBlob::_frame_size", "int", IN_BLOB(frame_size)},
        {"CodeBlob::_frame_complete_offset", "int", IN_BLOB(frame_complete)},
        {"nmethod::_compile_id", "int", IN_BLOB(compile_id)},
        {"nmethod::_comp_level", "int", IN_BLOB(level)},
        {"nmethod::_verified_entry_offset", "int", IN_BLOB(zero)},
        {"nmethod::_stub_offset", "int", IN_BLOB(size)},
        {"nmethod::_exception_offset", "int", IN_BLOB(size)},
        {"nmethod::_deoptimize_offset", "int", IN_BLOB(size)},
        {"nmethod::_deoptimize_mh_offset", "int", IN_BLOB(size)},
        {"nmethod::_orig_pc_offset", "int", IN_BLOB(zero)},
        {"nmethod::_method", "", IN_BLOB(method)},
        {"nmethod::_scopes_pcs_offset", "int", IN_BLOB(places_offset)},
        {"nmethod::_dependencies_offset", "int", IN_BLOB(scopes_offset)},
        {"nmethod::_scopes_data_offset", "int", IN_BLOB(scopes_offset)},
        {"nmethod::_metadata_offset", "int", IN_BLOB(metadata_offset)},
        {"PcDesc::_pc_offset", "int", offsetof(struct fake_place, pc)},
        {"PcDesc::_scope_decode_offset", "int", offsetof(struct fake_place, scope)},
        {"Method::_constMethod", "", IN_METHOD(self)},
        {"ConstMethod::_constants", "", IN_METHOD(self)},
        {"ConstMethod::_name_index", "u2", IN_METHOD(name_index)},
        {"ConstMethod::_code_size", "u2", IN_METHOD(code_size)},
        {"ConstMethod::_flags", "u2", IN_METHOD(flags)},
        {"ConstantPool::_pool_holder", "", IN_METHOD(self)},
        {"ConstantPool::_length", "int", IN_METHOD(pool_length)},
        {"ConstantPool::_source_file_name_index", "u2", IN_METHOD(file_index)},
        {"Klass::_name", "", IN_METHOD(class_name)},
        {"Symbol::_identity_hash", "short", offsetof(struct fake_symbol, hash)},
        {"Symbol::_length", "u2", offsetof(struct fake_symbol, length)},
        {"Symbol::_body", "u1", offsetof(struct fake_symbol, body)},
        {"CodeHeap::_memory", "", 0},
        {"CodeHeap::_segmap", "", 2 * sizeof(uint64_t)},
        {"InterpreterCodelet::_description", "", 0},
        {"InterpreterCodelet::_size", "int", sizeof(uint64_t)},
        {"JavaThread::_osthread", "", IN_THREAD(self)},
        {"JavaThread::_threadObj", "", IN_THREAD(self)},
        {"JavaThread::_next", "", IN_THREAD(next)},
        {"OSThread::_thread_id", "int", IN_THREAD(id)},
        {"InstanceKlass::_constants", "", IN_METHOD(self)},
        {"InstanceKlass::_fieldinfo_stream", "", IN_METHOD(fields)},
    };
    static const struct type_entry types[] = {
        {"HeapBlock", BLOCK_HEADER},
        {"nmethod", IN_BLOB(code)},
        {"PcDesc", sizeof(struct fake_place)},
        {"ConstMethod", IN_METHOD(bytecodes)},
        {"ConstantPool", IN_METHOD(constants)},
    };
    for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
        add_field(jvm, fields[i].name, fields[i].type, fields[i].offset);
    for (size_t i = 0; i < sizeof(types) / sizeof(*types); i++)
        jvm->types[i] = (struct type_entry){keep_text(jvm, types[i].name, strlen(types[i].name)),
                                            types[i].size};
}

static inline void describe_code_cache(struct made_up_jvm *jvm)
{
    add_static(jvm, "CodeCache::_heaps", (uintptr_t)jvm->statics);
    add_static(jvm, "CodeCache::_low_bound", (uintptr_t)&jvm->stub);
    add_static(jvm, "CodeCache::_high_bound", (uintptr_t)jvm->segment_map);
    add_member(jvm, "GrowableArrayBase::_len", 1);
    add_member(jvm, "GrowableArray<int>::_data", (uintptr_t)&jvm->heap_list);
    jvm->heap_list = jvm->heap;
    add_field(jvm, "VirtualSpace::_low_boundary", "", 0);
    add_field(jvm, "VirtualSpace::_high_boundary", "", 8);
    add_field(jvm, "CodeHeap::_log2_segment_size", "", 24);
    jvm->heap[0] = (uintptr_t)&jvm->stub;
    jvm->heap[1] = jvm->heap[2] = (uintptr_t)jvm->segment_map;
    jvm->heap[3] = 6;
    for (size_t i = 0; i < sizeof(jvm->segment_map); i++)
        jvm->segment_map[i] = i % (sizeof(jvm->segment_map) / 2);

    add_static(jvm, "AbstractInterpreter::_code", (uintptr_t)jvm->statics);
    jvm->codelet_name = keep_text(jvm, "method entry point", 18);
    jvm->codelet_size = jvm->segment_map - (uint8_t *)&jvm->codelet_name;
    add_member(jvm, "StubQueue::_stub_buffer", (uintptr_t)&jvm->codelet_name);
    add_member(jvm, "StubQueue::_queue_end", jvm->codelet_size);
    add_static(jvm, "StubRoutines::_call_stub_return_address",
               (uintptr_t)jvm->stub.code + STUB_RETURN);
}

static inline void make_class(struct made_up_jvm *jvm, struct fake_method *made,
                              const char *const names[3])
{
    *made = (struct fake_method){.self = made,
                                 .fields = made->field_stream,
                                 .code_size = sizeof(made->bytecodes),
                                 .name_index = 1,
                                 .file_index = 2,
                                 .flags = 1,
                                 .pool_length = 3,
                                 .lines = {7, 4 << 3 | 1}};
    for (size_t i = 0; i < 3; i++) {
        struct fake_symbol *symbol = &jvm->symbols[jvm->symbol_count++];
        *symbol = (struct fake_symbol){.hash = jvm->symbol_count, .length = strlen(names[i])};
        memcpy(symbol->body, names[i], symbol->length);
        made->constants[i] = symbol;
    }
    made->class_name = made->constants[0];
}

/* Its two fields are called as its two constants. */
static inline void place_fields(struct fake_method *made, uint8_t first, uint8_t second)
{
    const uint8_t stream[] = {0, 0, 0, 0, 2, 0, 1, 0, first, 0, 0, 2, 0, second, 0, 0};
    memcpy(made->field_stream, stream, sizeof(stream));
}

static inline void make_thread(struct made_up_jvm *jvm, int32_t id)
{
    make_class(jvm, &jvm->thread_class, (const char *[]){"java/lang/Thread", "name", "eetop"});
    make_class(jvm, &jvm->string_class, (const char *[]){"java/lang/String", "value", "coder"});
    place_fields(&jvm->thread_class, IN_THREAD(string), IN_THREAD(self));
    place_fields(&jvm->string_class, IN_THREAD(string), IN_THREAD(coder));
    jvm->core_classes[0] = &jvm->thread_class;
    jvm->core_classes[1] = &jvm->string_class;
    struct field_entry *classes = add_field(
        jvm, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]", "", 0);
    classes->is_static = 1;
    classes->address = jvm->core_classes;
    jvm->thread = (struct fake_thread){&jvm->thread, id, 24, "a-thread-that-is-made-up",
                                       .string = &jvm->thread};
    add_static(jvm, "Threads::_thread_list", (uintptr_t)&jvm->thread);
    add_static(jvm, "Threads::_number_of_threads", 2);
}

/* The stub is a C function of a depth and of a function, which the innermost frame calls. */
static inline void make_code(struct made_up_jvm *jvm)
{
    /* push rbp; mov rbp, rsp; call the method; pop rbp; ret */
    jvm->stub = (struct fake_blob){
        .is_used = 1,
        .name = keep_text(jvm, "StubRoutines", 12),
        .size = sizeof(struct fake_blob) - BLOCK_HEADER,
        .code_offset = IN_BLOB(code),
        .code = {0x55, 0x48, 0x89, 0xe5, 0xe8, 0, 0, 0, 0, 0x5d, 0xc3},
    };
    int32_t distance = sizeof(struct fake_blob) - STUB_RETURN;
    memcpy(jvm->stub.code + STUB_RETURN - sizeof(distance), &distance, sizeof(distance));
    /* push rbp; sub rsp, 16; call itself if --edi, or else rsi; add rsp, 16; pop rbp; ret */
    jvm->compiled = (struct fake_blob){
        .is_used = 1,
        .method = &jvm->method,
        .size = jvm->stub.size,
        .header_size = IN_BLOB(code),
        .code_offset = IN_BLOB(code),
        .frame_size = 4,
        .frame_complete = 5,
        .compile_id = 1,
        .level = 4,
        .places_offset = IN_BLOB(places),
        .scopes_offset = IN_BLOB(scopes),
        .metadata_offset = IN_BLOB(metadata),
        .code = {0x55, 0x48, 0x83, 0xec, 0x10, 0xff, 0xcf, 0x74, 0x07, 0xe8, 0xf2, 0xff,
                 0xff, 0xff, 0xeb, 0x02, 0xff, 0xd6, 0x48, 0x83, 0xc4, 0x10, 0x5d, 0xc3},
        .metadata = {&jvm->method},
        .places = {{14, 1}, {18, 1}},
        /* Its caller's scope, its method and its bytecode. */
        .scopes = {0, 0, 1, 5},
    };
}

/* `jvm` is all zeroes. It is a JDK 17, though with some parts as later releases have them. */
static inline void make_up_jvm(struct made_up_jvm *jvm, int32_t thread_id)
{
    describe_structures(jvm);
    describe_code_cache(jvm);
    make_class(jvm, &jvm->method, (const char *[]){"made/Up", "pretend", "Up.java"});
    make_thread(jvm, thread_id);
    make_code(jvm);
    add_member(jvm, "CollectedHeap::_total_collections", 0);
    add_static(jvm, "Universe::_collectedHeap", (uintptr_t)jvm->statics);
    jvm->release = add_static(jvm, "Abstract_VM_Version::_vm_major_version", 17);
    const uint64_t exports[] = {(uintptr_t)jvm->fields,
                                sizeof(struct field_entry),
                                offsetof(struct field_entry, owner),
                                offsetof(struct field_entry, name),
                                offsetof(struct field_entry, type),
                                offsetof(struct field_entry, is_static),
                                offsetof(struct field_entry, offset),
                                offsetof(struct field_entry, address),
                                (uintptr_t)jvm->types,
                                sizeof(struct type_entry),
                                offsetof(struct type_entry, name),
                                offsetof(struct type_entry, size)};
    memcpy(jvm->exports, exports, sizeof(exports));
}

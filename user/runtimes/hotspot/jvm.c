#include "runtimes/hotspot/jvm.h"

#include <errno.h>
#include <fnmatch.h>

#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/objects.h"
#include "runtimes/hotspot/threads.h"

enum {
    OLDEST_RELEASE = 8,
    NEWEST_RELEASE = 27,
    MOST_CODELETS = 1024,
};

#define LARGEST_CODE_CACHE (4ULL << 30)

uint64_t jvm_read_static(const struct jvm *jvm, const char *names)
{
    return jvm_read_field(jvm, 0, names);
}

uint64_t jvm_read_field(const struct jvm *jvm, uint64_t address, const char *names)
{
    const struct vm_entry *entry = vm_structs_find(&jvm->structs, names);
    return entry ? target_memory_number(jvm->memory, address + entry->value, entry->size) : 0;
}

static uint32_t offset_of(struct jvm *jvm, const char *names)
{
    return vm_structs_need(&jvm->structs, names).value;
}

static bool has(const struct jvm *jvm, const char *names)
{
    return vm_structs_find(&jvm->structs, names);
}

static struct hotspot_field blob_field(struct jvm *jvm, const char *names)
{
    struct vm_entry entry = vm_structs_need(&jvm->structs, names);
    return (struct hotspot_field){jvm->vm.blob.block_header_size + entry.value, entry.size};
}

static void find_blob_layout(struct jvm *jvm)
{
    struct hotspot_blob_layout *blob = &jvm->vm.blob;
    blob->block_header_size = offset_of(jvm, "HeapBlock");
    blob->method_header_size = offset_of(jvm, "nmethod");
    blob->is_used = (struct hotspot_field){offset_of(jvm, "HeapBlock::Header::_used"), 1};
    blob->name = blob_field(jvm, "CodeBlob::_name");
    blob->size = blob_field(jvm, "CodeBlob::_size");
    blob->header_size = blob_field(jvm, "CodeBlob::_header_size");
    blob->code = blob_field(jvm, "CodeBlob::_code_begin CodeBlob::_code_offset");
    blob->frame_size = blob_field(jvm, "CodeBlob::_frame_size");
    blob->frame_complete = blob_field(jvm, "CodeBlob::_frame_complete_offset");
    blob->compile_id = blob_field(jvm, "nmethod::_compile_id");
    blob->level = blob_field(jvm, "nmethod::_comp_level");
    blob->level.size = 1;
    blob->verified_entry =
        blob_field(jvm, "nmethod::_verified_entry_point nmethod::_verified_entry_offset");
    blob->call_stubs = blob_field(jvm, "nmethod::_stub_offset");
    blob->handlers = blob_field(jvm, "nmethod::_exception_offset");
    blob->deoptimizer = blob_field(jvm, "CompiledMethod::_deopt_handler_begin "
                                        "nmethod::_deopt_handler_offset "
                                        "nmethod::_deopt_handler_entry_offset "
                                        "nmethod::_deoptimize_offset");
    /* Until JDK 26, a call of a method handle had one of its own. */
    blob->handle_deoptimizer = jvm->release >= 26
                                   ? blob->deoptimizer
                                   : blob_field(jvm, "CompiledMethod::_deopt_mh_handler_begin "
                                                     "nmethod::_deopt_mh_handler_offset "
                                                     "nmethod::_deoptimize_mh_offset");
    blob->original_pc = blob_field(jvm, "nmethod::_orig_pc_offset");
}

static void find_scope_layout(struct jvm *jvm)
{
    struct scope_layout *scopes = &jvm->scopes;
    *scopes = (struct scope_layout){
        .method = offset_of(jvm, "nmethod::_method CompiledMethod::_method"),
        .places = offset_of(jvm, "nmethod::_scopes_pcs_offset"),
        .scopes = vm_structs_need(
            &jvm->structs, "nmethod::_scopes_data_offset CompiledMethod::_scopes_data_begin"),
        .place_size = offset_of(jvm, "PcDesc"),
        .place_pc = offset_of(jvm, "PcDesc::_pc_offset"),
        .place_scope = offset_of(jvm, "PcDesc::_scope_decode_offset"),
    };
    if (!has(jvm, "nmethod::_immutable_data")) {
        scopes->places_end = offset_of(jvm, "nmethod::_dependencies_offset");
        scopes->metadata = offset_of(jvm, "nmethod::_metadata_offset");
        return;
    }
    scopes->base = offset_of(jvm, "nmethod::_immutable_data");
    scopes->places_end = scopes->scopes.value;
    if (has(jvm, "CodeBlob::_mutable_data")) {
        scopes->metadata_base = offset_of(jvm, "CodeBlob::_mutable_data");
        scopes->metadata = offset_of(jvm, "CodeBlob::_relocation_size");
    } else {
        scopes->metadata = offset_of(jvm, "CodeBlob::_data_offset");
        scopes->oops_size = vm_structs_need(&jvm->structs, "nmethod::_metadata_offset");
    }
}

static void find_class_layout(struct jvm *jvm)
{
    /* Where the hash shares a word with the count of references, it is the upper half. */
    bool is_hash_shared = has(jvm, "Symbol::_hash_and_refcount");
    jvm->vm.method = (struct hotspot_method_layout){
        .constant_part = offset_of(jvm, "Method::_constMethod"),
        .pool = offset_of(jvm, "ConstMethod::_constants"),
        .name_index = offset_of(jvm, "ConstMethod::_name_index"),
        .code_size = offset_of(jvm, "ConstMethod::_code_size"),
        .holder = offset_of(jvm, "ConstantPool::_pool_holder"),
        .class_name = offset_of(jvm, "Klass::_name"),
        .symbol_hash = offset_of(jvm, "Symbol::_hash_and_refcount Symbol::_identity_hash") +
                       (is_hash_shared ? 2 : 0),
    };
    jvm->classes = (struct class_layout){
        .constant_part_size = offset_of(jvm, "ConstMethod"),
        .method_flags = offset_of(jvm, "ConstMethod::_flags._flags ConstMethod::_flags"),
        .pool_size = offset_of(jvm, "ConstantPool"),
        .pool_length = offset_of(jvm, "ConstantPool::_length"),
        .source_file = offset_of(jvm, "ConstantPool::_source_file_name_index "
                                      "InstanceKlass::_source_file_name_index"),
        .is_source_file_in_pool = has(jvm, "ConstantPool::_source_file_name_index"),
        .symbol_length = offset_of(jvm, "Symbol::_length"),
        .symbol_body = offset_of(jvm, "Symbol::_body"),
    };
}

static struct hotspot_heap read_heap(struct jvm *jvm, uint64_t heap)
{
    uint64_t memory = heap + offset_of(jvm, "CodeHeap::_memory");
    uint64_t map = heap + offset_of(jvm, "CodeHeap::_segmap");
    uint64_t low = jvm_read_field(jvm, memory, "VirtualSpace::_low_boundary");
    uint64_t high = jvm_read_field(jvm, memory, "VirtualSpace::_high_boundary");
    jvm->vm.segment_shift = jvm_read_field(jvm, heap, "CodeHeap::_log2_segment_size");
    return (struct hotspot_heap){{low, high - low},
                                 jvm_read_field(jvm, map, "VirtualSpace::_low_boundary")};
}

static void find_heaps(struct jvm *jvm)
{
    struct hotspot_process *vm = &jvm->vm;
    uint64_t list = jvm_read_static(jvm, "CodeCache::_heaps");
    if (!list) {
        vm->heaps[0] = read_heap(jvm, jvm_read_static(jvm, "CodeCache::_heap"));
        vm->code = vm->heaps[0].range;
        return;
    }
    uint64_t count =
        jvm_read_field(jvm, list, "GrowableArrayBase::_len GenericGrowableArray::_len");
    uint64_t heaps = jvm_read_field(jvm, list, "GrowableArray<int>::_data");
    for (size_t i = 0; i < MIN(count, HOTSPOT_MAX_HEAPS); i++)
        vm->heaps[i] =
            read_heap(jvm, target_memory_pointer(jvm->memory, heaps + i * sizeof(uint64_t)));
    vm->code.start = jvm_read_static(jvm, "CodeCache::_low_bound");
    vm->code.size = jvm_read_static(jvm, "CodeCache::_high_bound") - vm->code.start;
}

/* Not plain getfield and putfield, which run once and have been rewritten when they are read. */
static bool calls_without_saving(const char *bytecode_name)
{
    return fnmatch("@([fd]rem|[fd]2[il]|aa*|@(get|put)static|*fast_*field|fast_a@(ldc|access)*)",
                   bytecode_name, FNM_EXTMATCH) == 0;
}

/* The interpreter is a row of described pieces, in which the entries of methods lie together. */
static void find_interpreter(struct jvm *jvm)
{
    struct hotspot_process *vm = &jvm->vm;
    uint64_t queue = jvm_read_static(jvm, "AbstractInterpreter::_code");
    vm->interpreter = (struct hotspot_range){jvm_read_field(jvm, queue, "StubQueue::_stub_buffer"),
                                             jvm_read_field(jvm, queue, "StubQueue::_queue_end")};
    uint64_t piece = vm->interpreter.start + jvm_read_field(jvm, queue, "StubQueue::_queue_begin");
    for (int i = 0; i < MOST_CODELETS && piece - vm->interpreter.start < vm->interpreter.size;
         i++) {
        char text[32];
        uint64_t description = jvm_read_field(jvm, piece, "InterpreterCodelet::_description");
        uint64_t end = piece + jvm_read_field(jvm, piece, "InterpreterCodelet::_size");
        if (!target_memory_text(jvm->memory, description, text, sizeof(text)))
            *text = '\0';
        if (calls_without_saving(text))
            vector_push(&jvm->unsaving_templates,
                        {piece - vm->interpreter.start, end - vm->interpreter.start,
                         jvm_read_field(jvm, piece, "InterpreterCodelet::_bytecode")});
        if (strstr(text, "method entry point")) {
            vm->method_entries.start = vm->method_entries.start ?: piece;
            vm->method_entries.size = end - vm->method_entries.start;
        }
        piece = end;
    }
    /* The JVM does not describe these. */
#ifdef MACHINE_X86_64
    vm->bytecode_slot = jvm->release == 8 ? 56 : 64;
    vm->sender_sp_register = 13;
#else
    vm->bytecode_slot = jvm->release == 8 ? 56 : 72;
    vm->sender_sp_register = jvm->release < 20 ? 13 : 19;
#endif
}

static bool is_plausible(const struct jvm *jvm)
{
    const struct hotspot_process *vm = &jvm->vm;
    return vm->code.size <= LARGEST_CODE_CACHE && vm->method_entries.size &&
           vm->call_stub_return - vm->code.start < vm->code.size && jvm->scopes.place_size &&
           vm->blob.block_header_size + vm->blob.method_header_size <= HOTSPOT_MAX_HEADER;
}

static int examine(struct jvm *jvm, struct loaded_binary binary, struct error *advice)
{
    /* Its second thread starts after the interpreter has been generated. */
    if (!vm_structs_read(&jvm->structs, jvm->memory, &binary.facts->hotspot, binary.bias) ||
        jvm_read_static(jvm, "Threads::_number_of_threads") < 2)
        return -EAGAIN;
    /* JDK 8 gives a number of HotSpot's own, and is the only one with a single heap. */
    jvm->release = jvm_read_static(jvm, "Abstract_VM_Version::_vm_major_version");
    if (has(jvm, "CodeCache::_heap"))
        jvm->release = jvm->release == 25 ? 8 : 7;
    if (binary.facts->hotspot.routines)
        jvm->routines = binary.facts->hotspot.routines + binary.bias;
    find_blob_layout(jvm);
    find_scope_layout(jvm);
    find_class_layout(jvm);
    find_heaps(jvm);
    find_interpreter(jvm);
    jvm_find_object_layouts(jvm);
    jvm->vm.call_stub_return = jvm_read_static(jvm, "StubRoutines::_call_stub_return_address");
    jvm->vm.collection_count_address = jvm_read_static(jvm, "Universe::_collectedHeap") +
                                       offset_of(jvm, "CollectedHeap::_total_collections");
    if (jvm->structs.missing)
        log_debug("JDK %u does not describe %s", jvm->release, jvm->structs.missing);
    if (jvm->release >= OLDEST_RELEASE && jvm->release <= NEWEST_RELEASE && !jvm->structs.missing &&
        is_plausible(jvm))
        return 0;
    return error_set(advice, -ENOTSUP,
                     "JDK %u is not a release whose Java frames bpfprof can read by itself",
                     jvm->release);
}

int jvm_open(struct loaded_binary binary, struct target_memory *memory, struct jvm **jvm,
             struct error *advice)
{
    struct jvm *opened = must_calloc(1, sizeof(*opened));
    opened->memory = memory;
    int result = examine(opened, binary, advice);
    if (result < 0)
        jvm_close(opened);
    else
        *jvm = opened;
    return result;
}

void jvm_close(struct jvm *jvm)
{
    jvm_forget_methods(jvm);
    java_threads_destroy(jvm->threads);
    vm_structs_deinit(&jvm->structs);
    vector_deinit(&jvm->unsaving_templates);
    free(jvm);
}

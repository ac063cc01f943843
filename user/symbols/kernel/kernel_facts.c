#include "symbols/kernel/kernel_facts.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "host/bpf_code.h"
#include "symbols/kernel/kallsyms.h"

enum {
    MOST_PROGRAMS = 65536,
    LARGEST_NOTES = 65536,
};

void kernel_build_id(const char *module, build_id_text build_id)
{
    AUTO_FREE char *path = module[0]
                               ? must_format("/sys/module/%s/notes/.note.gnu.build-id", module)
                               : must_strdup("/sys/kernel/notes");
    AUTO_VECTOR byte_vector notes = {0};
    build_id[0] = '\0';
    if (file_read_path(path, LARGEST_NOTES, &notes) < 0)
        return;
    /* With headers in front, the notes are an ELF file like any other. */
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {
        {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_phnum = 1},
        {.p_type = PT_NOTE, .p_offset = sizeof(headers), .p_filesz = notes.count},
    };
    AUTO_VECTOR byte_vector file = {0};
    vector_append(&file, &headers, sizeof(headers));
    vector_append(&file, notes.items, notes.count);
    AUTO_BINARY struct binary *binary = NULL;
    if (binary_from_memory((struct span){file.items, file.count}, path, &binary) == 0)
        memcpy(build_id, binary->build_id, sizeof(build_id_text));
}

void kernel_module_extents(struct range_index *extents)
{
    AUTO_CLOSE int descriptor = open("/proc/modules", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        kallsyms_read_module_extents(descriptor, extents);
}

static void add_program(uint32_t id, struct range_index *extents)
{
    AUTO_CLOSE int program = bpf_prog_get_fd_by_id(id);
    AUTO_VECTOR bpf_functions functions = {0};
    bpf_code_list(program, &functions);
    vector_for_each(function, &functions)
        range_index_add(extents, function->start, function->start + function->size, 0);
}

void kernel_bpf_extents(struct range_index *extents)
{
    uint32_t id = 0;
    for (int i = 0; i < MOST_PROGRAMS && bpf_prog_get_next_id(id, &id) == 0; i++)
        add_program(id, extents);
}

#include "symbols/kernel/kernel_facts.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <fcntl.h>

#include "base/file.h"
#include "symbols/kernel/kallsyms.h"

enum {
    MOST_FUNCTIONS_OF_A_PROGRAM = 257,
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
    uint64_t starts[MOST_FUNCTIONS_OF_A_PROGRAM] = {0};
    uint32_t sizes[MOST_FUNCTIONS_OF_A_PROGRAM] = {0};
    struct bpf_prog_info info;
    memset(&info, 0, sizeof(info));
    info.nr_jited_ksyms = info.nr_jited_func_lens = MOST_FUNCTIONS_OF_A_PROGRAM;
    info.jited_ksyms = (uintptr_t)starts;
    info.jited_func_lens = (uintptr_t)sizes;
    if (program < 0 || bpf_obj_get_info_by_fd(program, &info, &(uint32_t){sizeof(info)}) < 0)
        return;
    for (size_t i = 0; i < MOST_FUNCTIONS_OF_A_PROGRAM && starts[i]; i++)
        range_index_add(extents, starts[i], starts[i] + sizes[i], 0);
}

void kernel_bpf_extents(struct range_index *extents)
{
    uint32_t id = 0;
    for (int i = 0; i < MOST_PROGRAMS && bpf_prog_get_next_id(id, &id) == 0; i++)
        add_program(id, extents);
}

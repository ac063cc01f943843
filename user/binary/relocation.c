#include "binary/relocation.h"

#include <elfutils/libdwfl.h>
#include <errno.h>

enum {
    LARGEST_OBJECT = 512 << 20
};

static int give_elf(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
                    char **path, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)path;
    const byte_vector *bytes = *image;
    *elf = elf_memory((char *)bytes->items, bytes->count);
    return -1;
}

static int give_no_debug_file(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
                              const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)image, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    (void)found;
    return -1;
}

static int give_address(Dwfl_Module *module, void **image, const char *name, Dwarf_Addr base,
                        const char *section, GElf_Word index, const GElf_Shdr *header,
                        Dwarf_Addr *address)
{
    (void)module, (void)image, (void)name, (void)base, (void)section, (void)header;
    *address = object_section_address(index);
    return 0;
}

/* libdwfl relocates in place, but a compressed section in a buffer of its own. */
static void append_inflated(const struct binary *object, Elf *elf, byte_vector *image)
{
    Elf64_Ehdr file;
    memcpy(&file, object->image.bytes.data, sizeof(file));
    for (size_t i = 0; i < object->sections.count && image->count < LARGEST_OBJECT; i++) {
        Elf_Scn *section = elf_getscn(elf, i);
        Elf64_Shdr header;
        const Elf_Data *data = elf_getdata(section, NULL);
        uint64_t place = file.e_shoff + i * sizeof(header);
        if (!(object->sections.items[i].flags & SHF_COMPRESSED) || !data || !data->d_buf ||
            !gelf_getshdr(section, &header) ||
            !span_slice(object->image.bytes, place, sizeof(header)).data)
            continue;
        header.sh_offset = image->count;
        memcpy(image->items + place, &header, sizeof(header));
        vector_append(image, data->d_buf, data->d_size);
    }
}

int binary_relocate(const struct binary *object, struct binary **relocated)
{
    static const Dwfl_Callbacks callbacks = {give_elf, give_no_debug_file, give_address, NULL};
    if (!object->is_64_bit || object->image.bytes.size > LARGEST_OBJECT)
        return -EFBIG;
    AUTO_VECTOR byte_vector scratch = {0};
    AUTO_VECTOR byte_vector image = {0};
    vector_append(&scratch, object->image.bytes.data, object->image.bytes.size);
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, UINT64_MAX) : NULL;
    Dwarf *dwarf = NULL;
    if (module) {
        void **context;
        Dwarf_Addr bias;
        dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = &scratch;
        dwfl_report_end(session, NULL, NULL);
        dwarf = dwfl_module_getdwarf(module, &bias);
    }
    if (dwarf) {
        vector_append(&image, scratch.items, scratch.count);
        append_inflated(object, dwarf_getelf(dwarf), &image);
    }
    dwfl_end(session);
    return binary_from_memory((struct span){image.items, image.count}, object->path, relocated);
}

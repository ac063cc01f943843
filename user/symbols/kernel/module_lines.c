#include "symbols/kernel/module_lines.h"

#include "base/hash.h"
#include "symbols/kernel/kernel_facts.h"
#include "symbols/stored_files.h"

void module_lines_deinit(struct module_lines *lines)
{
    table_for_each(entry, &lines->files)
        target_file_release(entry->pointer);
    table_deinit(&lines->files);
    table_deinit(&lines->biases);
}

struct target_file *module_lines_file(struct module_lines *lines, struct symbolizer *symbolizer,
                                      const char *module)
{
    uint64_t key = hash_bytes(module, strlen(module));
    if (!table_find(&lines->files, key)) {
        build_id_text build_id;
        kernel_build_id(module, build_id);
        AUTO_FREE char *name = must_format("%s.ko", module);
        table_insert(&lines->files, key)->pointer =
            build_id[0] ? stored_file_find_kernel(symbolizer_link(symbolizer), build_id, name)
                        : NULL;
    }
    return table_get_pointer(&lines->files, key);
}

static uint64_t find_bias(struct module_lines *lines, struct symbolizer *symbolizer,
                          struct target_file *file, const struct kallsyms_function *function)
{
    const struct table_entry *known = table_find(&lines->biases, function->start);
    if (known)
        return known->value;
    struct profile_mapping code = {.start = function->start};
    struct mapping_fit fit = {0};
    int result =
        stored_file_examine(symbolizer_link(symbolizer), file, function->name, &code, 1, &fit);
    return table_insert(&lines->biases, function->start)->value =
               result == 0 && fit.has_bias ? fit.bias : 0;
}

bool module_lines_find(struct module_lines *lines, struct symbolizer *symbolizer,
                       const struct kallsyms_function *function, uint64_t address,
                       symbol_frames *frames)
{
    struct target_file *file = module_lines_file(lines, symbolizer, function->owner);
    uint64_t bias = file ? find_bias(lines, symbolizer, file, function) : 0;
    if (!bias)
        return false;
    AUTO_VECTOR u64_vector in_file = {0};
    vector_push(&in_file, address - bias);
    symbolizer_resolve(symbolizer, file, &in_file);
    return symbolizer_frames(symbolizer, file, address - bias, frames);
}

#include "symbols/variables.h"

#include "symbols/worker/demangle.h"

#define CPU_TIME_LIMIT (30 * SECOND)

char *variable_name(struct symbolizer *symbolizer, const struct recording *recording, uint32_t id)
{
    const struct recorded_variable *variable = &recording->variables.items[id];
    if (variable->mapping == VARIABLE_HAS_NO_MAPPING)
        return NULL;
    const struct recorded_mapping *mapping = &recording->mappings.items[variable->mapping];
    struct naming_link *link = symbolizer_link(symbolizer);
    if (mapping->file->failure)
        return NULL;
    naming_link_begin(link, NAME_VARIABLE, link->options->level, true);
    target_file_put(mapping->file, &link->request);
    message_put(&link->request, &(uint64_t){variable->address - mapping->bias});
    struct received reply;
    mapping->file->failure = naming_link_ask_once(link, mapping->file, CPU_TIME_LIMIT, &reply);
    const char *name = mapping->file->failure ? "" : cursor_string(&reply.body);
    return name[0] && strlen(name) < 2 * sizeof(demangled_name) ? must_strdup(name) : NULL;
}

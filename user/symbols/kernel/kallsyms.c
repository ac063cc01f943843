#include "symbols/kernel/kallsyms.h"

#include <sys/param.h>

#include "base/line_reader.h"
#include "base/text.h"
#include "symbols/elf/alias.h"

enum {
    LARGEST_LIST = 1 << 28,
    PAGE = 4096,
};

struct listed_symbol {
    uint64_t address;
    uint32_t name;
    uint16_t owner;
    char type;
};

typedef VECTOR(struct listed_symbol) listed_symbols;

struct parsed_line {
    uint64_t address;
    char type;
    char *name;
    const char *owner;
};

/* "ADDRESS TYPE NAME", then perhaps a tab and "[OWNER]". */
static bool parse_line(char *line, struct parsed_line *parsed)
{
    if (!parse_hex_field(&line, &parsed->address) || !line[0] || line[1] != ' ' || !line[2])
        return false;
    parsed->type = line[0];
    parsed->name = line + 2;
    parsed->owner = "";
    char *tab = strchr(parsed->name, '\t');
    if (tab && tab[1] == '[') {
        *tab = '\0';
        *strchrnul(tab + 2, ']') = '\0';
        parsed->owner = tab + 2;
    }
    return true;
}

static void note_landmark(struct kallsyms *symbols, const struct parsed_line *line)
{
    if (line->name[0] != '_' || line->owner[0])
        return;
    if (strcmp(line->name, "_text") == 0)
        symbols->text = line->address;
    else if (strcmp(line->name, "_stext") == 0)
        symbols->text_start = line->address;
    else if (strcmp(line->name, "_etext") == 0)
        symbols->text_end = line->address;
    else if (strcmp(line->name, "__entry_text_start") == 0)
        symbols->entry_text.start = line->address;
    else if (strcmp(line->name, "__entry_text_end") == 0)
        symbols->entry_text.end = line->address;
}

void kallsyms_read_start(struct kallsyms *symbols, int descriptor)
{
    struct line_reader reader;
    line_reader_init(&reader, descriptor, 0, LARGEST_LIST);
    struct parsed_line parsed;
    for (char *line; (line = line_reader_next(&reader)) && parse_line(line, &parsed);) {
        if (symbols->text_start && parsed.address > symbols->text_start)
            break;
        note_landmark(symbols, &parsed);
    }
}

static void read_list(struct kallsyms *symbols, int descriptor, bool wants_core,
                      listed_symbols *list)
{
    struct line_reader reader;
    line_reader_init(&reader, descriptor, 0, LARGEST_LIST);
    interner_add_text(&symbols->owners, "");
    for (char *line; (line = line_reader_next(&reader)) && list->count < RANGE_INDEX_MAX_COUNT;) {
        struct parsed_line parsed;
        if (!parse_line(line, &parsed))
            continue;
        if (!parsed.address && strcmp(parsed.name, "_stext") == 0)
            return; /* all the others are hidden too */
        /* Half the list names the padding before each function, which never runs. */
        if (!parsed.address || starts_with(parsed.name, "__pfx_") || parsed.name[0] == '$')
            continue;
        note_landmark(symbols, &parsed);
        if (!wants_core && !parsed.owner[0])
            continue;
        uint32_t owner = parsed.owner[0] ? interner_add_text(&symbols->owners, parsed.owner) : 0;
        if (owner > UINT16_MAX)
            return;
        vector_push(list, {parsed.address, symbols->names.count, owner, parsed.type});
        vector_append(&symbols->names, parsed.name, strlen(parsed.name) + 1);
    }
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct listed_symbol *)left)->address,
                   ((const struct listed_symbol *)right)->address);
}

/* The kernel's own symbols come first and in order, and the rest lie on one side of them. */
static void sort_list(listed_symbols *list)
{
    size_t sorted = 0;
    while (sorted < list->count && !list->items[sorted].owner &&
           (!sorted || list->items[sorted].address >= list->items[sorted - 1].address))
        sorted++;
    if (sorted < list->count)
        qsort(list->items + sorted, list->count - sorted, sizeof(*list->items), compare_addresses);
}

static uint64_t function_end(const struct kallsyms *symbols, const struct listed_symbol *symbol,
                             uint64_t next, struct range_index *extents)
{
    if (!symbol->owner) {
        /* The text that runs only at boot has been freed, and its addresses may be reused. */
        bool is_live =
            symbol->address >= symbols->text_start && symbol->address < symbols->text_end;
        return is_live ? MIN(next, symbols->text_end) : 0;
    }
    const struct indexed_range *extent = range_index_find(extents, symbol->address);
    return MIN(next, extent ? extent->start + extent->size : (symbol->address | (PAGE - 1)) + 1);
}

static void add_function(struct kallsyms *symbols, const struct listed_symbol *symbol, uint64_t end)
{
    if ((symbol->type | 0x20) != 't' && (symbol->type | 0x20) != 'w')
        return;
    range_index_add(&symbols->functions, symbol->address, end,
                    (uint64_t)symbol->name << 32 | (uint32_t)symbol->owner << 8 |
                        (uint8_t)symbol->type);
    struct kallsyms_extent *extent = &symbols->owner_extents.items[symbol->owner];
    extent->start = extent->start ? MIN(extent->start, symbol->address) : symbol->address;
    extent->end = MAX(extent->end, end);
}

void kallsyms_read(struct kallsyms *symbols, int descriptor, struct range_index *extents,
                   bool wants_core)
{
    AUTO_VECTOR listed_symbols list = {0};
    read_list(symbols, descriptor, wants_core, &list);
    sort_list(&list);
    vector_resize(&symbols->owner_extents, interner_count(&symbols->owners));
    vector_reserve(&symbols->functions.ranges, list.count);
    for (size_t i = 0, next = 0; i < list.count; i++) {
        const struct listed_symbol *symbol = &list.items[i];
        next = MAX(next, i);
        while (next < list.count && list.items[next].address == symbol->address)
            next++;
        bool has_next = next < list.count && list.items[next].address > symbol->address;
        add_function(symbols, symbol,
                     function_end(symbols, symbol, has_next ? list.items[next].address : UINT64_MAX,
                                  extents));
    }
}

void kallsyms_deinit(struct kallsyms *symbols)
{
    range_index_deinit(&symbols->functions);
    vector_deinit(&symbols->names);
    vector_deinit(&symbols->owner_extents);
    interner_deinit(&symbols->owners);
    *symbols = (struct kallsyms){0};
}

/* "NAME SIZE USES USERS STATE ADDRESS" */
void kallsyms_read_module_extents(int descriptor, struct range_index *extents)
{
    struct line_reader reader;
    line_reader_init(&reader, descriptor, 0, LARGEST_LIST);
    for (char *line; (line = line_reader_next(&reader));) {
        char *size = strchr(line, ' ');
        char *address = strstr(line, " 0x");
        if (!address)
            continue;
        uint64_t start = strtoull(address, NULL, 16);
        if (start)
            range_index_add(extents, start, start + strtoull(size, NULL, 10), 0);
    }
}

static struct alias alias_of(const struct kallsyms *symbols, const struct indexed_range *range)
{
    const char *name = (const char *)symbols->names.items + (range->value >> 32);
    char type = (char)(range->value & 0xff);
    bool is_marker = strstr(name, "_text_start") || strstr(name, "_text_end") ||
                     strcmp(name, "_text") == 0 || strcmp(name, "_stext") == 0;
    return (struct alias){
        .name = name,
        .is_local = type == 't' || is_marker,
        .is_weak = (type | 0x20) == 'w',
        .is_obsolete = is_marker,
    };
}

bool kallsyms_find(struct kallsyms *symbols, uint64_t address, struct kallsyms_function *function)
{
    const struct indexed_range *best = NULL;
    range_index_for_each(range, &symbols->functions, address)
        if (!best || (range->start == best->start &&
                      alias_is_better(alias_of(symbols, range), alias_of(symbols, best))))
            best = range;
    if (!best)
        return false;
    uint16_t owner = best->value >> 8;
    *function = (struct kallsyms_function){alias_of(symbols, best).name,
                                           interner_data(&symbols->owners, owner),
                                           symbols->owner_extents.items[owner], best->start};
    return true;
}

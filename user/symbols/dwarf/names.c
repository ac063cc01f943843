#include "symbols/dwarf/names.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/dwarf/scopes.h"

enum {
    LONGEST_ORIGIN_CHAIN = 8,
    MOST_QUALIFIERS = 24,
    /* Newer than some dwarf.h. */
    LANGUAGE_CXX_17 = 0x2a,
    LANGUAGE_CXX_20 = 0x2b,
};

void entry_read_names(const struct dwarf_entry *entry, struct entry_names *names)
{
    struct dwarf_entry *at = &names->declaration;
    *at = *entry;
    names->name = names->linkage_name = NULL;
    names->first_line = names->first_column = 0;
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && (i == 0 || entry_go_to_origin(at)); i++) {
        if (!names->name)
            names->name = entry_string(at, AT_NAME);
        if (!names->linkage_name)
            names->linkage_name = entry_string(at, AT_LINKAGE_NAME);
        if (!names->first_line)
            names->first_line = entry_number(at, AT_DECL_LINE);
        if (!names->first_column)
            names->first_column = entry_number(at, AT_DECL_COLUMN);
    }
}

bool language_has_namespaces(uint16_t language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == LANGUAGE_CXX_17 || language == LANGUAGE_CXX_20 || language == DW_LANG_Rust;
}

static const char *name_of_container(const struct entry_names *container, const char *member)
{
    if (container->name)
        return container->name;
    if (container->declaration.tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

char *entry_qualified_name(const struct entry_names *names)
{
    char *qualified = must_format("%.*s", DWARF_MAX_NAME, names->name);
    struct entry_names inner = *names;
    struct dwarf_entry container;
    for (int i = 0; i < MOST_QUALIFIERS && strlen(qualified) < DWARF_MAX_NAME &&
                    entry_find_container(&inner.declaration, &container);
         i++) {
        entry_read_names(&container, &inner);
        AUTO_FREE char *member = qualified;
        qualified =
            must_format("%.*s::%s", DWARF_MAX_NAME, name_of_container(&inner, member), member);
    }
    return qualified;
}

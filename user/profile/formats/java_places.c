#include "profile/formats/java_places.h"

/* What is in the brackets that end the line. A C++ function's parameters have no space before. */
static bool take_source(struct span *text, struct span *source)
{
    struct span rest = *text;
    if (!take_suffix(&rest, ")"))
        return false;
    for (size_t at = rest.size; at > 2; at--) {
        if (memcmp(rest.data + at - 2, " (", 2) != 0)
            continue;
        *source = span_from(rest, at);
        *text = span_trim(span_slice(rest, 0, at - 2));
        return true;
    }
    return false;
}

static uint32_t add_place(struct profile *profile, struct span text)
{
    struct profile_function function = {0};
    struct profile_line line = {0};
    struct profile_mapping mapping = {.flags = MAPPING_HAS_FUNCTIONS};
    struct span source;
    if (take_source(&text, &source)) {
        /* A native method's line is -1 or -3, and a library's frame has a path and no line. */
        bool is_java = take_line_number(&source, &line.line) || take_suffix(&source, ":-1") ||
                       take_suffix(&source, ":-3");
        uint32_t file = interner_add(&profile->strings, source.data, source.size);
        mapping.file = is_java ? profile_add_string(profile, "[java]") : file;
        function.file = is_java ? file : 0;
    }
    function.name = interner_add(&profile->strings, text.data, text.size);
    line.function = profile_add_function(profile, &function);
    return profile_add_location(
        profile, mapping.file ? profile_add_mapping(profile, &mapping) : PROFILE_NO_MAPPING, 0,
        &line, 1);
}

void java_places_read(struct span text, struct profile *profile, struct table *locations)
{
    for (struct text_lines lines = {.rest = text}; lines_next(&lines);) {
        uint64_t number;
        if (span_starts_with(lines.line, "0x") && take_hex(&lines.line, &number) && lines.line.size)
            table_insert(locations, number)->value = add_place(profile, span_trim(lines.line));
    }
}

#include "profile/formats/java_places.h"

#include <ctype.h>
#include <inttypes.h>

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

/*
 * A library's frame has its path. A method has "FILE:LINE", whose line is negative if there is
 * none, or only the file, or words such as "Native Method". Leaves a method's file, or nothing.
 */
static bool take_method_line(struct span *source, uint32_t *line)
{
    if (take_line_number(source, line))
        return true;
    struct span rest = *source;
    while (rest.size && isdigit(rest.data[rest.size - 1]))
        rest.size--;
    if (take_suffix(&rest, ":-")) {
        *source = rest;
        return true;
    }
    if (span_contains(*source, "/") || span_contains(*source, ".so") ||
        span_starts_with(*source, "["))
        return false;
    if (!span_contains(*source, "."))
        source->size = 0;
    return true;
}

static uint32_t add_java_mapping(struct profile *profile)
{
    struct profile_mapping mapping = {.file = profile_add_string(profile, "[java]"),
                                      .flags = MAPPING_HAS_FUNCTIONS};
    return profile_add_mapping(profile, &mapping);
}

static uint32_t add_place(struct profile *profile, struct span text)
{
    struct profile_function function = {0};
    struct profile_line line = {0};
    uint32_t mapping = PROFILE_NO_MAPPING;
    struct span source;
    if (take_source(&text, &source)) {
        bool is_method = take_method_line(&source, &line.line);
        uint32_t file = interner_add(&profile->strings, source.data, source.size);
        struct profile_mapping library = {.file = file, .flags = MAPPING_HAS_FUNCTIONS};
        mapping = is_method ? add_java_mapping(profile) : profile_add_mapping(profile, &library);
        function.file = is_method ? file : 0;
    }
    function.name = interner_add(&profile->strings, text.data, text.size);
    line.function = profile_add_function(profile, &function);
    return profile_add_location(profile, mapping, 0, &line, 1);
}

void java_places_read(struct span text, struct profile *profile, struct table *locations)
{
    /* The first mapping is taken for the program, which no library is. */
    add_java_mapping(profile);
    for (struct text_lines lines = {.rest = text}; lines_next(&lines);) {
        uint64_t number;
        if (span_starts_with(lines.line, "0x") && take_hex(&lines.line, &number) && lines.line.size)
            table_insert(locations, number)->value = add_place(profile, span_trim(lines.line));
    }
}

uint32_t java_places_find(struct profile *profile, const struct table *locations, uint64_t number)
{
    const struct table_entry *place = table_find(locations, number);
    if (place)
        return place->value;
    AUTO_FREE char *note = must_format("[place 0x%" PRIx64 " is not in the file]", number);
    return profile_add_named_location(profile, note);
}

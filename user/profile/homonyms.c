#include "profile/homonyms.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/frame_kind.h"

/* Where a function is defined, as far as is known. */
struct place {
    const char *file;
    uint32_t start_line;
    const char *symbol; /* C++'s or D's, since only those spell the parameters */
};

/* A function of the profile in one mapping. Several may stand for one function of the source. */
struct variant {
    uint64_t key;
    uint32_t name;
    const char *binary;
    bool is_in_executable;
    bool is_machine_code;
    bool has_lines;
    uint32_t build_id;
    struct place place;
    const char *home;  /* the name of its file, or else of its binary */
    uint32_t distance; /* from the start line down to its first sampled one, if any is below */
    /* A bit for each build and column that has it. Two that share a bit exist side by side. */
    uint64_t worlds;
    const char *suffix;
};

typedef VECTOR(struct variant) variant_vector;

struct run {
    struct variant *first;
    struct variant *limit;
};

typedef int variant_order(const void *left, const void *right);

/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define run_for_each(item, run) for (struct variant *item = (run).first; item < (run).limit; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Steps to the next run of variants that are equal in `order`. Start with all zeroes. */
static bool next_run(struct run whole, variant_order *order, struct run *run)
{
    if (!run->first && whole.first < whole.limit)
        qsort(whole.first, whole.limit - whole.first, sizeof(*whole.first), order);
    run->first = run->limit = run->first ? run->limit : whole.first;
    while (run->limit < whole.limit && order(run->first, run->limit) == 0)
        run->limit++;
    return run->first < run->limit;
}

#define LEFT ((const struct variant *)left)
#define RIGHT ((const struct variant *)right)

static int by_name(const void *left, const void *right)
{
    return COMPARE(LEFT->name, RIGHT->name);
}

static int by_binary(const void *left, const void *right)
{
    return strcmp(LEFT->binary, RIGHT->binary);
}

static int by_build(const void *left, const void *right)
{
    return COMPARE(LEFT->build_id, RIGHT->build_id);
}

static int by_start_line(const void *left, const void *right)
{
    return COMPARE(LEFT->place.start_line, RIGHT->place.start_line);
}

static int by_symbol(const void *left, const void *right)
{
    const char *symbol = LEFT->place.symbol;
    bool is_static = strstr(symbol, "_GLOBAL__N_") || starts_with(symbol, "_ZL");
    return strcmp(symbol, RIGHT->place.symbol)
               ?: is_static ? strcmp(basename(LEFT->place.file), basename(RIGHT->place.file))
                            : 0;
}

static int by_home(const void *left, const void *right)
{
    return strcmp(LEFT->home, RIGHT->home);
}

static int by_source(const void *left, const void *right)
{
    return strcmp(LEFT->place.file, RIGHT->place.file) ?: by_start_line(left, right);
}

static int by_place(const void *left, const void *right)
{
    return by_source(left, right) ?: strcmp(LEFT->place.symbol, RIGHT->place.symbol);
}

static int by_identity(const void *left, const void *right)
{
    return by_home(left, right) ?: by_place(left, right);
}

static uint64_t key_of(const struct profile_location *location, uint32_t line)
{
    return (uint64_t)location->lines[line].function << 32 | location->mapping;
}

/* Without a clone's suffix. Rust's older names look the same, but end in a hash. */
static const char *symbol_with_parameters(struct interner *symbols, const char *name)
{
    static const size_t rust_ending = sizeof("17h0123456789abcdefE") - 1;
    size_t length = strcspn(name, ".@");
    bool is_d = starts_with(name, "_D") && isdigit((uint8_t)name[2]);
    if ((!starts_with(name, "_Z") && !is_d) || strchr(name, '$') ||
        (length > rust_ending && starts_with(name + length - rust_ending, "17h")))
        return "";
    return interner_data(symbols, interner_add(symbols, name, length));
}

static struct variant variant_of(struct homonyms *homonyms, const struct profile *profile,
                                 const struct profile_location *location, uint32_t line)
{
    const struct profile_function *function =
        profile_function(profile, location->lines[line].function);
    struct profile_mapping mapping = {0};
    if (location->mapping != PROFILE_NO_MAPPING)
        mapping = *profile_mapping(profile, location->mapping);
    enum frame_kind kind = frame_kind(profile, location, location->line_count - 1);
    const char *binary = basename(profile_string(profile, mapping.file));
    /* Their names tell them apart. Go's wrappers and a JIT's inlining lend them other files. */
    bool has_place = function->file && kind != FRAME_GO && kind != FRAME_JIT;
    return (struct variant){
        .key = key_of(location, line),
        .name = function->name ?: function->system_name,
        /* A runtime has a mapping for each of its tiers. */
        .binary = *binary == '[' && kind != FRAME_NATIVE ? frame_kind_name(kind) : binary,
        .is_in_executable = *binary != '[' && !strstr(binary, ".so"),
        .is_machine_code = kind == FRAME_NATIVE && *binary,
        .build_id = mapping.build_id,
        .place = {profile_string(profile, has_place ? function->file : 0),
                  has_place ? function->start_line : 0,
                  symbol_with_parameters(&homonyms->texts,
                                         profile_string(profile, function->system_name))},
        .distance = UINT32_MAX,
    };
}

/* For each location, a bit for each column in which it has a value. The caller frees it. */
static uint64_t *columns_of_locations(const struct profile *profile)
{
    AUTO_FREE uint64_t *of_stacks = must_calloc(interner_count(&profile->stacks), sizeof(uint64_t));
    for (uint32_t id = 0; id < profile_sample_count(profile); id++)
        for (size_t column = 0; column < profile->sample_types.count; column++)
            if (profile_values(profile, id)[column])
                of_stacks[profile_sample(profile, id)->stack] |= 1ULL << column % 64;
    uint64_t *columns = must_calloc(interner_count(&profile->locations), sizeof(*columns));
    for (uint32_t id = 0; id < interner_count(&profile->stacks); id++) {
        struct profile_stack stack = profile_stack(profile, id);
        for (size_t i = 0; i < stack.count; i++)
            columns[stack.locations[i]] |= of_stacks[id];
    }
    return columns;
}

static void collect_variants(struct homonyms *homonyms, const struct profile *profile,
                             variant_vector *variants)
{
    AUTO_FREE uint64_t *columns = columns_of_locations(profile);
    CLEANUP(table_deinit) struct table numbers = {0};
    vector_reserve(variants, interner_count(&profile->functions));
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        enum frame_kind kind = frame_kind(profile, location, MAX(location->line_count, 1) - 1);
        if (!columns[id] || kind == FRAME_KERNEL || kind == FRAME_NOTE)
            continue;
        for (uint32_t line = 0; line < location->line_count; line++) {
            struct table_entry *number = table_insert(&numbers, key_of(location, line));
            if (!number->value) {
                vector_push(variants, variant_of(homonyms, profile, location, line));
                number->value = variants->count;
            }
            struct variant *variant = &variants->items[number->value - 1];
            variant->worlds |= columns[id];
            variant->has_lines |= location->lines[line].line != 0;
            uint32_t sampled = location->lines[line].line ?: INT32_MAX;
            if (sampled >= variant->place.start_line)
                variant->distance = MIN(variant->distance, sampled - variant->place.start_line);
        }
    }
}

static void separate_builds(struct run of_binary, size_t column_count)
{
    unsigned shift = 0;
    for (struct run build = {0}; next_run(of_binary, by_build, &build);) {
        run_for_each(variant, build)
            variant->worlds = variant->worlds << shift | variant->worlds >> (64 - shift) % 64;
        shift = (shift + column_count) % 64;
    }
}

static bool has_extension(const char *file, const char *const *extensions)
{
    const char *extension = strrchr(basename(file), '.');
    for (; extension && *extensions; extensions++)
        if (strcmp(extension, *extensions) == 0)
            return true;
    return false;
}

static bool may_be_included(const char *file)
{
    static const char *const included[] = {".h",   ".hh",  ".hpp", ".hxx", ".inc", ".inl", ".def",
                                           ".tcc", ".ipp", ".y",   ".l",   ".rs",  NULL};
    return has_extension(file, included) ||
           (!strchr(basename(file), '.') && strstr(file, "/include/"));
}

/* C's sources, and scripts, which other profilers may put in their interpreter's mapping. */
static bool lends_no_lines(const char *file)
{
    static const char *const whole[] = {".c",  ".cc", ".cpp", ".cxx", ".py",
                                        ".rb", ".js", ".php", NULL};
    return has_extension(file, whole);
}

static const struct variant *nearest_to_start(struct run run)
{
    const struct variant *best = run.first;
    run_for_each(variant, run)
        if (*variant->place.file && (!*best->place.file || variant->distance < best->distance))
            best = variant;
    return best;
}

static void move_to(struct variant *variant, const struct variant *definition)
{
    variant->place.file = definition->place.file;
    variant->place.start_line = definition->place.start_line;
}

/* A function's file in a profile is that of the line, and includes and macros lend it others. */
static void join_included_text(struct run of_start_line)
{
    bool has_included = false;
    run_for_each(variant, of_start_line)
        has_included |= may_be_included(variant->place.file) || variant->distance == UINT32_MAX;
    const struct variant *definition = nearest_to_start(of_start_line);
    run_for_each(variant, of_start_line)
        if (has_included && *variant->place.file)
            move_to(variant, definition);
}

/* Other languages' templates lend lines from any file, and line 0 has whichever file came last. */
static void join_lent_lines(struct run of_start_line_in_binary)
{
    const struct variant *definition = nearest_to_start(of_start_line_in_binary);
    run_for_each(variant, of_start_line_in_binary)
        if (variant->is_machine_code && variant->place.start_line && definition->has_lines &&
            (!variant->has_lines || !lends_no_lines(variant->place.file) ||
             !lends_no_lines(definition->place.file)))
            move_to(variant, definition);
}

/* Part of a function may have no debug data. */
static void join_placeless(struct run of_binary)
{
    const struct variant *definition = nearest_to_start(of_binary);
    run_for_each(variant, of_binary)
        if (*variant->place.file && by_source(variant, definition) != 0)
            return;
    run_for_each(variant, of_binary)
        if (!*variant->place.symbol || !*definition->place.symbol)
            move_to(variant, definition);
}

/* A constructor or a destructor has several symbols, which differ in a digit after C or D. */
static bool are_one_function(const char *left, const char *right)
{
    size_t same = 0;
    while (left[same] && left[same] == right[same])
        same++;
    return !left[same] ? !right[same]
                       : same && strchr("CDI", left[same - 1]) && isdigit((uint8_t)left[same]) &&
                             isdigit((uint8_t)right[same]) &&
                             strcmp(left + same + 1, right + same + 1) == 0;
}

/* A macro may define overloads on one line. An inlined function often has no symbol. */
static void join_symbols(struct run of_source)
{
    const char *symbol = "";
    run_for_each(variant, of_source)
        symbol = strcmp(variant->place.symbol, symbol) > 0 ? variant->place.symbol : symbol;
    bool has_overloads = false;
    run_for_each(variant, of_source)
        has_overloads |= *variant->place.symbol && !are_one_function(variant->place.symbol, symbol);
    run_for_each(variant, of_source)
        if (*variant->place.file && !has_overloads)
            variant->place.symbol = symbol;
}

static void join_parts(struct run of_name)
{
    for (struct run run = {0}; next_run(of_name, by_start_line, &run);) {
        join_included_text(run);
        for (struct run in_binary = {0}; next_run(run, by_binary, &in_binary);)
            join_lent_lines(in_binary);
    }
    for (struct run run = {0}; next_run(of_name, by_symbol, &run);) {
        const struct variant *definition = nearest_to_start(run);
        run_for_each(variant, run)
            if (*variant->place.symbol)
                move_to(variant, definition);
    }
    for (struct run run = {0}; next_run(of_name, by_binary, &run);)
        join_placeless(run);
    for (struct run run = {0}; next_run(of_name, by_source, &run);)
        join_symbols(run);
}

static uint64_t worlds_of(struct run run)
{
    uint64_t worlds = 0;
    run_for_each(variant, run)
        worlds |= variant->worlds;
    return worlds;
}

/* Lines and directories change from build to build, so they count only if one build has all. */
static void join_moved_lines(struct run of_home)
{
    uint64_t shared = UINT64_MAX;
    for (struct run run = {0}; next_run(of_home, by_place, &run);)
        shared &= worlds_of(run);
    run_for_each(variant, of_home)
        if (!shared)
            variant->place = of_home.first->place;
}

static void join_moved(struct run of_name)
{
    run_for_each(variant, of_name)
        variant->home = *variant->place.file ? basename(variant->place.file) : variant->binary;
    uint64_t seen = 0;
    bool are_side_by_side = false;
    for (struct run run = {0}; next_run(of_name, by_home, &run);) {
        are_side_by_side |= (seen & worlds_of(run)) != 0;
        seen |= worlds_of(run);
    }
    run_for_each(variant, of_name)
        if (!are_side_by_side)
            variant->home = "";
    for (struct run run = {0}; next_run(of_name, by_home, &run);)
        join_moved_lines(run);
}

enum detail {
    DETAIL_PROGRAM,
    DETAIL_FILE,
    DETAIL_LINE,
    DETAIL_BINARY,
    DETAIL_FOLDER,
    DETAIL_PATH,
    DETAIL_SYMBOL,
    DETAIL_SYMBOL_AND_BINARY,
    DETAIL_COUNT,
};

/* "" where there is none. The caller frees it. */
static char *spell_detail(struct run function, enum detail detail)
{
    struct place place = function.first->place;
    const char *binary = function.first->binary;
    run_for_each(variant, function)
        binary = strcmp(variant->binary, binary) == 0 ? binary : "";
    const char *file = detail == DETAIL_PATH ? place.file : basename(place.file);
    switch (detail) {
    case DETAIL_PROGRAM:
        return must_strdup(function.first->is_in_executable ? binary : "");
    case DETAIL_BINARY:
        return must_strdup(binary);
    case DETAIL_FOLDER: {
        const char *slash =
            file > place.file ? memrchr(place.file, '/', file - 1 - place.file) : NULL;
        return must_strdup(slash ? slash + 1 : place.file);
    }
    case DETAIL_SYMBOL:
        return must_strdup(place.symbol);
    case DETAIL_SYMBOL_AND_BINARY:
        return must_format("%s%s%s", place.symbol, *place.symbol ? " in " : "", binary);
    default:
        return detail != DETAIL_FILE && place.start_line
                   ? must_format("%s:%u", file, place.start_line)
                   : must_strdup(file);
    }
}

/* Gives the functions that have no suffix yet this detail, if no other function has the same. */
static void offer_detail(struct homonyms *homonyms, const struct run *functions, size_t count,
                         enum detail detail)
{
    CLEANUP(interner_deinit) struct interner texts = {0};
    AUTO_FREE uint32_t *text_ids = must_calloc(count, sizeof(*text_ids));
    AUTO_FREE uint32_t *uses = must_calloc(count, sizeof(*uses));
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = spell_detail(functions[i], detail);
        text_ids[i] = interner_add_text(&texts, text);
        uses[text_ids[i]]++;
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = interner_data(&texts, text_ids[i]);
        if (functions[i].first->suffix || !*text || uses[text_ids[i]] > 1)
            continue;
        AUTO_FREE char *suffix =
            detail == DETAIL_PROGRAM ? must_strdup("") : must_format(" (%s)", text);
        functions[i].first->suffix =
            interner_data(&homonyms->texts, interner_add_text(&homonyms->texts, suffix));
    }
}

static void tell_apart(struct homonyms *homonyms, struct run of_name)
{
    AUTO_VECTOR VECTOR(struct run) functions = {0};
    for (struct run run = {0}; next_run(of_name, by_identity, &run);)
        vector_push(&functions, run);
    if (functions.count < 2)
        return;
    for (enum detail detail = 0; detail < DETAIL_COUNT; detail++)
        offer_detail(homonyms, functions.items, functions.count, detail);
    vector_for_each(function, &functions) {
        run_for_each(variant, *function)
            table_insert(&homonyms->indexes, variant->key)->value = homonyms->items.count;
        vector_push(&homonyms->items, (struct homonym){function - functions.items + 1,
                                                       function->first->suffix ?: ""});
    }
}

void homonyms_init(struct homonyms *homonyms, const struct profile *profile)
{
    *homonyms = (struct homonyms){0};
    AUTO_VECTOR variant_vector variants = {0};
    collect_variants(homonyms, profile, &variants);
    struct run all = {variants.items, variants.items + variants.count};
    for (struct run of_name = {0}; next_run(all, by_name, &of_name);) {
        if (!of_name.first->name || of_name.limit - of_name.first == 1)
            continue;
        for (struct run run = {0}; next_run(of_name, by_binary, &run);)
            separate_builds(run, profile->sample_types.count);
        join_parts(of_name);
        join_moved(of_name);
        tell_apart(homonyms, of_name);
    }
}

void homonyms_deinit(struct homonyms *homonyms)
{
    table_deinit(&homonyms->indexes);
    vector_deinit(&homonyms->items);
    interner_deinit(&homonyms->texts);
}

struct homonym homonyms_find(const struct homonyms *homonyms,
                             const struct profile_location *location, uint32_t line)
{
    const struct table_entry *index =
        line < location->line_count ? table_find(&homonyms->indexes, key_of(location, line)) : NULL;
    return index ? homonyms->items.items[index->value] : (struct homonym){0, ""};
}

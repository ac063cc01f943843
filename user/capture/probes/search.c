#include "capture/probes/search.h"

#include <errno.h>

#include "capture/probes/sites.h"
#include "files/target_file.h"
#include "symbols/debug/debug_links.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/worker/asked_files.h"
#include "symbols/worker/protocol.h"
#include "unwind/code/arch.h"

enum {
    MOST_NEEDS = 256
};

struct probe_search {
    struct binary *binary;
    struct debug_finder *finder; /* or NULL */
    struct binary *debug;
    struct elf_symbols symbols;
    bool has_symbols;
    struct sites sites;
};

struct binary *probe_search_binary(const struct probe_search *search)
{
    return search->binary;
}

static void read_symbols(struct probe_search *search)
{
    if (TAKE(search->has_symbols, true))
        return;
    if (!binary_has_symbol_table(search->binary) &&
        (!search->finder ||
         debug_file_for_binary(search->finder, search->binary, &search->debug) != 0))
        mini_debug_open(search->binary, &search->debug);
    elf_symbols_init(&search->symbols, search->binary, search->debug);
}

static void visit_in_order(const struct symbol_order *order, function_visitor *visit, void *context)
{
    for (size_t rank = 0; rank < order->symbols.count; rank++) {
        struct elf_symbol symbol = symbol_order_get(order, rank);
        const char *version = strchr(symbol.name, '@');
        AUTO_FREE char *plain =
            version ? must_have(strndup(symbol.name, version - symbol.name)) : NULL;
        /* A label without a type can be anything, even data among the code. */
        if (symbol.type != STT_NOTYPE)
            visit(&(struct function_symbol){plain ?: symbol.name, symbol.address, symbol.size,
                                            symbol.type == STT_GNU_IFUNC},
                  context);
    }
}

void probe_search_functions(struct probe_search *search, function_visitor *visit, void *context)
{
    read_symbols(search);
    visit_in_order(&search->symbols.sized, visit, context);
    visit_in_order(&search->symbols.sizeless, visit, context);
}

static struct sites *sites_of(struct probe_search *search)
{
    if (!search->sites.cfi)
        cfi_open(search->binary, &search->sites.cfi);
    return &search->sites;
}

void probe_search_add_entry(struct probe_search *search, const struct function_symbol *function,
                            unsigned argument_count, uint16_t role)
{
    if (search->sites.entries.count <= MOST_PROBES_IN_FILE)
        sites_add_entry(sites_of(search), function, argument_count, role);
}

void probe_search_add_exits(struct probe_search *search, const struct function_symbol *function,
                            bool must_be_last, uint16_t role)
{
    read_symbols(search);
    if (search->sites.exits.count <= MOST_PROBES_IN_FILE)
        sites_add_exits(sites_of(search), function, must_be_last, role);
}

static void list_probes(const struct binary *binary, const struct table *sites,
                        uprobe_vector *probes)
{
    table_for_each(site, sites) {
        vector_for_each(segment, &binary->segments) {
            if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
                site->key - segment->address < segment->file_size) {
                vector_push(probes,
                            {site->key - segment->address + segment->offset, {site->value}});
                break;
            }
        }
    }
}

uint64_t probe_search_run(struct binary *binary, struct debug_finder *finder,
                          const struct probe_request *request, const text_vector *words,
                          uprobe_vector *probes)
{
    if (!request->find || !binary->is_64_bit || binary->machine != NATIVE_MACHINE)
        return 0;
    struct probe_search search = {binary, finder, .sites.binary = binary};
    search.sites.symbols = &search.symbols;
    uint64_t found = request->find(&search, words);
    list_probes(binary, &search.sites.exits, probes);
    list_probes(binary, &search.sites.entries, probes);
    cfi_destroy(search.sites.cfi);
    sites_deinit(&search.sites);
    elf_symbols_deinit(&search.symbols);
    binary_release(search.debug);
    return found;
}

static struct span segment_bytes(const struct binary *binary, uint32_t type)
{
    const struct binary_segment *segment = binary_find_segment(binary, type);
    return segment ? span_slice(binary->image.bytes, segment->offset, segment->file_size)
                   : (struct span){0};
}

static void put_need(struct message *reply, char kind, struct span texts, uint64_t offset)
{
    struct cursor cursor = cursor_at(texts, offset);
    const char *text = cursor_string(&cursor);
    if (*text && strlen(text) < PATH_MAX) {
        message_put(reply, &kind);
        message_put_text(reply, text);
    }
}

static void put_needs(const struct binary *binary, struct message *reply)
{
    put_need(reply, NEEDS_LOADER, segment_bytes(binary, PT_INTERP), 0);
    struct span dynamic = segment_bytes(binary, PT_DYNAMIC);
    struct span names = {0};
    Elf64_Dyn entry;
    for (struct cursor cursor = cursor_at(dynamic, 0); cursor_copy(&cursor, &entry, sizeof(entry));)
        if (entry.d_tag == DT_STRTAB)
            names = binary_bytes_at(binary, entry.d_un.d_ptr);
    struct cursor cursor = cursor_at(dynamic, 0);
    for (int i = 0; i < MOST_NEEDS && cursor_copy(&cursor, &entry, sizeof(entry)); i++)
        if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
            put_need(reply, entry.d_tag == DT_NEEDED ? NEEDS_LIBRARY : NEEDS_DIRECTORIES, names,
                     entry.d_un.d_val);
}

/* Copies them, since asking for a debug file ends the request's life. */
static void take_texts(struct received *request, uint32_t count, text_vector *texts)
{
    while (count--)
        vector_push(texts, must_strdup(cursor_string(&request->body)));
}

static void free_texts(text_vector *texts)
{
    vector_for_each(text, texts)
        free((char *)*text);
    vector_deinit(texts);
}

static void answer(struct received *received, struct asked_files *files, struct message *reply)
{
    struct probe_request request;
    received_get(received, &request);
    CLEANUP(free_texts) text_vector directories = {0};
    CLEANUP(free_texts) text_vector words = {0};
    take_texts(received, request.directory_count, &directories);
    take_texts(received, request.word_count, &words);
    CLEANUP(handed_file_close) struct handed_file handed = handed_file_take(received);
    AUTO_BINARY struct binary *binary = NULL;
    AUTO_VECTOR uprobe_vector probes = {0};
    struct probe_reply header = {.result = handed_file_parse(&handed, &binary)};
    if (header.result == 0) {
        struct debug_finder *finder = debug_finder_create(&directories, &files->access);
        header.found = probe_search_run(binary, finder, &request, &words, &probes);
        debug_finder_destroy(finder);
        header.result = !handed_file_is_intact(&handed, binary) ? -ESTALE
                        : probes.count > MOST_PROBES_IN_FILE    ? -E2BIG
                                                                : 0;
        header.probe_count = header.result ? 0 : probes.count;
    }
    message_put(reply, &header);
    message_put_bytes(reply, probes.items, header.probe_count * sizeof(*probes.items));
    if (header.result == 0)
        put_needs(binary, reply);
}

static void serve(struct channel *channel)
{
    struct asked_files files;
    asked_files_init(&files, channel);
    struct message reply = {0};
    for (struct received request; channel_receive(channel, -1, &request) == 0;) {
        message_begin(&reply, NAMING_DONE);
        answer(&request, &files, &reply);
        if (channel_send(channel, &reply, -1) < 0)
            return;
    }
}

const struct worker_kind probe_search_kind = {"bpfprof-probes", .is_urgent = true,
                                              .memory_limit = 1 << 30, .serve = serve};

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "history/thin.h"
#include "history/tree.h"
#include "profile/formats/pprof.h"
#include "profile/values.h"
#include "serve/history_files.h"
#include "serve/web/web.h"
#include "unit.h"

static void init_profile(struct profile *profile)
{
    profile_init(profile);
    profile_add_sample_type(profile, "cpu", "nanoseconds");
}

static uint32_t labels_of(struct profile *profile, const char *process, int request)
{
    AUTO_FREE char *text = must_format("%d", request);
    struct profile_label labels[2] = {0};
    labels[0].key = profile_add_string(profile, LABEL_PROCESS);
    labels[0].text = profile_add_string(profile, process);
    labels[1].key = profile_add_string(profile, "request");
    labels[1].text = profile_add_string(profile, text);
    return profile_add_labels(profile, labels, ARRAY_COUNT(labels));
}

/* Each letter is a function, callers first. */
static void add(struct profile *profile, const char *stack, uint32_t labels, int64_t value)
{
    AUTO_VECTOR u32_vector locations = {0};
    for (size_t i = strlen(stack); i-- > 0;)
        vector_push(&locations, profile_add_named_location(profile, (char[]){stack[i], '\0'}));
    uint32_t id = profile_add_stack(profile, locations.items, locations.count);
    profile_add_sample(profile, (struct profile_sample){id, labels, 0}, &value);
}

/* Of the samples whose stacks start so. */
static int64_t total_below(const struct profile *profile, const char *prefix)
{
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct profile_stack stack = profile_stack(profile, profile_sample(profile, id)->stack);
        bool matches = stack.count >= strlen(prefix);
        for (size_t i = 0; matches && prefix[i]; i++) {
            const struct profile_location *location =
                profile_location(profile, stack.locations[stack.count - 1 - i]);
            uint32_t name = profile_function(profile, location->lines[0].function)->name;
            matches = *profile_string(profile, name) == prefix[i];
        }
        total += matches ? *profile_values(profile, id) : 0;
    }
    return total;
}

TEST(rare_stacks_move_to_their_callers)
{
    CLEANUP(profile_deinit) struct profile source;
    CLEANUP(profile_deinit) struct profile thinned;
    init_profile(&source);
    profile_init(&thinned);
    uint32_t labels = labels_of(&source, "p", 1);
    add(&source, "mah", labels, 100);
    add(&source, "mbx", labels, 3);
    add(&source, "mby", labels, 3);
    add(&source, "mbz", labels, 3);
    add(&source, "q", labels_of(&source, "other", 1), 1);
    profile_thin(&thinned, &source, 3);
    assert_int_equal(profile_sample_count(&thinned), 3);
    assert_int_equal(total_below(&thinned, "mah"), 100);
    assert_int_equal(total_below(&thinned, "mb"), 9);
    assert_int_equal(total_below(&thinned, "mbx"), 0);
    assert_int_equal(total_below(&thinned, "["), 1);
}

TEST(thinning_keeps_totals_and_invents_no_stack)
{
    static const char *const prefixes[] = {"a", "b", "ab", "ca", "aab", "bca", "abcab"};
    uint64_t seed = 1;
    for (size_t most = 0; most < 600; most += 1 + most / 2) {
        CLEANUP(profile_deinit) struct profile source;
        CLEANUP(profile_deinit) struct profile thinned;
        init_profile(&source);
        profile_init(&thinned);
        for (int i = 0; i < 500; i++) {
            char stack[8] = "";
            for (size_t depth = next_random(&seed) % sizeof(stack); depth-- > 0;)
                stack[depth] = (char)('a' + next_random(&seed) % 3);
            add(&source, stack, labels_of(&source, i % 3 ? "p" : "q", i % 7),
                (int64_t)(next_random(&seed) % 50));
        }
        profile_thin(&thinned, &source, most);
        assert_in_range(profile_sample_count(&thinned), most / 2, most ? most : 1);
        assert_int_equal(values_total(&thinned, 0), values_total(&source, 0));
        for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
            assert_true(total_below(&thinned, prefixes[i]) <= total_below(&source, prefixes[i]));
    }
}

/* Of the samples whose innermost function, or else whose process, has this name. */
static int64_t chosen_total(const struct profile *profile, const bool *is_chosen, const char *name)
{
    int64_t total = 0;
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct profile_sample *sample = profile_sample(profile, id);
        uint32_t leaf = profile_stack(profile, sample->stack).locations[0];
        uint32_t names[] = {
            profile_function(profile, profile_location(profile, leaf)->lines[0].function)->name,
            profile_find_label(profile, sample->labels, LABEL_PROCESS)->text};
        for (size_t i = 0; i < ARRAY_COUNT(names); i++)
            if (is_chosen[id] && strcmp(profile_string(profile, names[i]), name) == 0)
                total += *profile_values(profile, id);
    }
    return total;
}

TEST(resampling_keeps_totals_and_frequent_stacks_and_estimates_self_time)
{
    enum {
        RARE = 40000,
        MOST = 4000
    };
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    uint64_t seed = 1;
    for (int i = 0; i < RARE; i++) {
        char stack[12] = "";
        for (size_t depth = 0; depth < 10; depth++)
            stack[depth] = (char)('a' + next_random(&seed) % 8);
        /* Neighbours in the sorted order differ in their leaves, and the light ones are many. */
        stack[10] = i % 4 ? 'x' : 'y';
        add(&profile, stack, labels_of(&profile, i % 1000 ? "busy" : "quiet", i), i % 4 ? 1 : 3);
    }
    add(&profile, "ah", labels_of(&profile, "busy", 0), 5000);
    AUTO_FREE bool *is_chosen = must_calloc(RARE + 1, sizeof(*is_chosen));
    memset(is_chosen, true, RARE + 1);
    assert_int_equal(resample(&profile, is_chosen, RARE + 1, 2), EXACT_STACKS);
    assert_int_equal(resample(&profile, is_chosen, MOST, 2), EXACT_BY_PID);
    size_t left = 0;
    for (size_t id = 0; id <= RARE; id++)
        left += is_chosen[id];
    assert_in_range(left, MOST * 3 / 4, MOST + 2);
    assert_int_equal(chosen_total(&profile, is_chosen, "quiet"), 120);
    assert_int_equal(chosen_total(&profile, is_chosen, "busy"), 65000 - 120);
    assert_int_equal(chosen_total(&profile, is_chosen, "h"), 5000);
    assert_in_range(chosen_total(&profile, is_chosen, "y"), 28500, 31500);
    assert_int_equal(resample(&profile, is_chosen, 10, 1), EXACT_TOTAL);
}

static bool note_node(void *context, const struct history_node *node)
{
    fprintf(context, "%d-%d", (int)node->piece.time.start, (int)node->piece.time.end);
    if (node->parent)
        fprintf(context, "<%d", (int)stretch_length(node->parent->piece.time));
    if (stretch_length(node->orphaned) > 0)
        fprintf(context, "(%d-%d)", (int)node->orphaned.start, (int)node->orphaned.end);
    fputc(' ', context);
    return true;
}

/* Both lists end with {0}. A part is written with its parent's length. */
static void assert_tree(const struct stretch *intervals, const struct stretch *summaries,
                        const char *expected)
{
    CLEANUP(history_deinit) struct history history = {0};
    for (; intervals->end; intervals++)
        vector_push(&history.pieces, {.time = *intervals});
    for (; summaries->end; summaries++)
        vector_push(&history.summaries, {*summaries, .is_summary = true});
    CLEANUP(history_tree_deinit) struct history_tree tree;
    history_tree_init(&tree, &history);
    char text[256] = "";
    FILE *stream = fmemopen(text, sizeof(text), "w");
    history_tree_walk(&tree, (struct stretch){0, 1000}, note_node, stream);
    fclose(stream);
    assert_string_equal(text, expected);
}

#define STRETCHES(...) ((const struct stretch[]){__VA_ARGS__, {0}})

TEST(a_summary_stands_for_its_own_parts_and_no_others)
{
    assert_tree(STRETCHES({10, 20}, {20, 30}, {30, 40}, {40, 50}), STRETCHES({10, 40}, {10, 30}),
                "40-50 10-40 30-40<30 10-30<30 20-30<20 10-20<20 ");
    /* The oldest made way for the size limit. */
    assert_tree(STRETCHES({30, 40}), STRETCHES({10, 40}), "10-40(10-30) 30-40<30 ");
    /* Somebody deleted two. */
    assert_tree(STRETCHES({10, 20}, {30, 40}, {50, 60}), STRETCHES({10, 60}),
                "10-60(20-50) 50-60<50 30-40<50 10-20<50 ");
    /* The clock was set back into it, with its parts still there and not. */
    assert_tree(STRETCHES({10, 20}, {13, 23}, {20, 30}), STRETCHES({10, 30}),
                "13-23 10-30 20-30<20 10-20<20 ");
    assert_tree(STRETCHES({13, 23}), STRETCHES({10, 30}), "13-23 10-30(10-30) ");
}

static void add_to_sum(struct sum *sum, struct profile *addend)
{
    assert_int_equal(sum_add(sum, addend, (struct stretch){SECOND, 2 * SECOND}, NULL), 0);
    profile_deinit(addend);
}

TEST(a_sum_gives_up_labels_before_frames)
{
    const struct sum_options limits[] = {{.memory_limit = 100000},
                                         {.memory_limit = SIZE_MAX, .fits_stores = true}};
    for (size_t i = 0; i < ARRAY_COUNT(limits); i++) {
        CLEANUP(profile_deinit) struct profile total;
        profile_init(&total);
        struct sum sum;
        sum_init(&sum, &total, &limits[i]);
        for (int piece = 0; piece < 80; piece++) {
            struct profile addend;
            init_profile(&addend);
            for (int request = 100 * piece; request < 100 * (piece + 1); request++)
                add(&addend, request % 4 ? "mab" : "mcd", labels_of(&addend, "p", request), 1);
            add_to_sum(&sum, &addend);
        }
        sum_finish(&sum);
        assert_in_range(profile_sample_count(&total), 2, i ? 5000 : 1000);
        assert_int_equal(total_below(&total, "mab"), 6000);
        assert_int_equal(total_below(&total, "mcd"), 2000);
        assert_int_equal(total.duration, 80 * SECOND);
    }
}

TEST(only_a_scrape_is_cut_to_a_stores_burst)
{
    for (int is_scrape = 0; is_scrape <= 1; is_scrape++) {
        CLEANUP(profile_deinit) struct profile total;
        profile_init(&total);
        struct sum sum;
        sum_init(&sum, &total,
                 &(struct sum_options){SIZE_MAX, .fits_stores = true, .fits_burst = is_scrape});
        struct profile addend;
        init_profile(&addend);
        for (int number = 0; number < 3000; number++) {
            AUTO_FREE char *name = must_format("%01000d", number);
            uint32_t locations[] = {profile_add_named_location(&addend, name),
                                    profile_add_named_location(&addend, "main")};
            struct profile_sample sample = {profile_add_stack(&addend, locations, 2),
                                            labels_of(&addend, "p", 0), 0};
            profile_add_sample(&addend, sample, &(int64_t){1});
        }
        add_to_sum(&sum, &addend);
        sum_finish(&sum);
        AUTO_VECTOR byte_vector bytes = {0};
        assert_int_equal(pprof_encode(&total, &(struct pprof_write_options){0}, &bytes), 0);
        assert_int_equal(bytes.count <= 2 << 20, is_scrape);
        assert_int_equal(total_below(&total, "m"), 3000);
    }
}

TEST(a_binary_counts_once_wherever_it_was_mapped)
{
    CLEANUP(profile_deinit) struct profile total;
    profile_init(&total);
    struct sum sum;
    sum_init(&sum, &total, &(struct sum_options){.memory_limit = SIZE_MAX});
    for (uint64_t run = 1; run <= 4; run++) {
        struct profile addend;
        init_profile(&addend);
        struct profile_mapping mapping = {.start = run << 20, .limit = (run << 20) + 0x1000};
        mapping.file = profile_add_string(&addend, "/bin/program");
        mapping.build_id = profile_add_string(&addend, run < 4 ? "old" : "new");
        uint32_t location = profile_add_location(&addend, profile_add_mapping(&addend, &mapping),
                                                 mapping.start + 0x10, NULL, 0);
        uint32_t stack = profile_add_stack(&addend, &location, 1);
        profile_add_sample(&addend, (struct profile_sample){stack, labels_of(&addend, "p", 0), 0},
                           &(int64_t){1});
        add_to_sum(&sum, &addend);
    }
    sum_finish(&sum);
    assert_int_equal(profile_sample_count(&total), 2);
    assert_int_equal(*profile_values(&total, 0), 3);
    assert_int_equal(profile_location(&total, 0)->address, (1 << 20) + 0x10);
    assert_int_equal(profile_location(&total, 1)->address, (4 << 20) + 0x10);
}

TEST(only_exact_names_are_pieces)
{
    struct stretch time = {1772373900 * SECOND + 5, 1772373910 * SECOND + 12};
    struct stretch parsed;
    assert_string_equal(piece_name(time).text,
                        "bpfprof-20260301T140500.000000005Z-10.000000007s.pb.gz");
    assert_true(piece_parse_name(piece_name(time).text, &parsed));
    assert_memory_equal(&parsed, &time, sizeof(time));
    static const char *const others[] = {
        "",
        "bpfprof-20260301T140500.000000005Z-10.000000007s.pb.gz.saved",
        "bpfprof-20260301T140500.000000005Z-10.000000007s.pb.gz/../x",
        "bpfprof-20260231T140500.000000005Z-10.000000007s.pb.gz",
        "bpfprof-99990301T140500.000000005Z-10.000000007s.pb.gz",
        "bpfprof-22000301T140500.-00000005Z--1.-00000007s.pb.gz",
    };
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        assert_false(piece_parse_name(others[i], &parsed));
}

TEST(totals_are_read_from_the_header_alone)
{
    CLEANUP(profile_deinit) struct profile profile;
    init_profile(&profile);
    for (int i = 1; i <= 40; i++) {
        AUTO_FREE char *name = must_format("%02d%100s", i, "");
        add(&profile, "m", labels_of(&profile, name, 0), i);
    }
    AUTO_VECTOR byte_vector bytes = {0};
    assert_int_equal(piece_encode(&profile, &bytes), 0);
    struct piece_header header;
    size_t size = 0;
    while (size < bytes.count && !piece_read_header((struct span){bytes.items, size}, &header))
        size++;
    assert_in_range(size, 1, PIECE_HEADER_SIZE);
    assert_true(piece_read_header((struct span){bytes.items, size}, &header));
    assert_int_equal(header.total, 820);
    assert_int_equal(header.processes.count, PIECE_BUSIEST);
    assert_memory_equal(header.processes.items[0].name, "40 ", 3);
    assert_int_equal(header.processes.items[PIECE_BUSIEST - 1].value, 25);
}

TEST(the_sampler_opens_only_pieces_and_only_to_read)
{
    char path[] = "/tmp/bpfprof-test-XXXXXX";
    AUTO_CLOSE int directory = open(mkdtemp(path), O_RDONLY | O_DIRECTORY);
    struct piece_name piece = piece_name((struct stretch){SECOND, 2 * SECOND});
    struct piece_name alias = piece_name((struct stretch){SECOND, 3 * SECOND});
    assert_int_equal(mknodat(directory, piece.text, S_IFREG | 0600, 0), 0);
    assert_int_equal(mknodat(directory, "secret", S_IFREG | 0600, 0), 0);
    assert_int_equal(symlinkat("secret", directory, alias.text), 0);
    CLEANUP(link_close) struct link sampler;
    CLEANUP(link_close) struct link web;
    struct history_file_server file_server;
    assert_int_equal(link_create(&sampler, &web), 0);
    assert_int_equal(history_file_server_start(&file_server, &sampler, directory), 0);

    const int *socket = &web.file_sockets[1];
    assert_int_equal(link_send(*socket, "short", 5, directory), 0);
    assert_int_equal(history_file_request(socket, "secret"), -EPERM);
    assert_int_equal(history_file_request(socket, ".."), -EPERM);
    assert_int_equal(mkdirat(directory, SUMMARIES_FOLDER, 0700), 0);
    assert_int_equal(history_file_request(socket, SUMMARIES_FOLDER "/../secret"), -EPERM);
    assert_int_equal(unlinkat(directory, SUMMARIES_FOLDER, AT_REMOVEDIR), 0);
    assert_int_equal(history_file_request(socket, alias.text), -ELOOP);
    AUTO_CLOSE int file = history_file_request(socket, piece.text);
    assert_int_equal(fcntl(file, F_GETFL) & O_ACCMODE, O_RDONLY);

    history_file_server_stop(&file_server);
    unlinkat(directory, piece.text, 0);
    unlinkat(directory, alias.text, 0);
    unlinkat(directory, "secret", 0);
    assert_int_equal(rmdir(path), 0);
}

TEST(any_table_of_recordings_is_saved_as_plain_lines)
{
    struct recordings recordings;
    memset(&recordings, '\n', sizeof(recordings));
    AUTO_VECTOR byte_vector text = {0};
    recordings_format(&recordings, &text);
    size_t lines = 0;
    vector_for_each(byte, &text)
        lines += *byte == '\n';
    assert_int_equal(lines, MOST_RECORDINGS);
}

TEST(memory_holds_a_long_interval_until_it_is_in_a_file)
{
    struct web_options options = {
        .has_directory = true, .interval = 3600 * SECOND, .retention = 7200 * SECOND};
    struct web web = {.options = &options};
    for (int64_t start = 0; start < 5400 * SECOND; start += 10 * SECOND) {
        web.status.piece = (struct stretch){start, start + 10 * SECOND};
        vector_push(&web.recent, {.time = web.status.piece});
        web_forget_old_pieces(&web);
    }
    assert_int_equal(web.recent.count, 360);
    options.interval = 10 * SECOND;
    web_forget_old_pieces(&web);
    assert_int_equal(web.recent.count, 31);

    /* The clock steps three days ahead. */
    web.status.piece = (struct stretch){260000 * SECOND, 260003 * SECOND};
    vector_push(&web.recent, {.time = web.status.piece});
    web_forget_old_pieces(&web);
    assert_int_equal(web.recent.count, 32);
    vector_deinit(&web.recent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rare_stacks_move_to_their_callers),
        cmocka_unit_test(thinning_keeps_totals_and_invents_no_stack),
        cmocka_unit_test(resampling_keeps_totals_and_frequent_stacks_and_estimates_self_time),
        cmocka_unit_test(a_summary_stands_for_its_own_parts_and_no_others),
        cmocka_unit_test(a_sum_gives_up_labels_before_frames),
        cmocka_unit_test(only_a_scrape_is_cut_to_a_stores_burst),
        cmocka_unit_test(a_binary_counts_once_wherever_it_was_mapped),
        cmocka_unit_test(only_exact_names_are_pieces),
        cmocka_unit_test(totals_are_read_from_the_header_alone),
        cmocka_unit_test(the_sampler_opens_only_pieces_and_only_to_read),
        cmocka_unit_test(any_table_of_recordings_is_saved_as_plain_lines),
        cmocka_unit_test(memory_holds_a_long_interval_until_it_is_in_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

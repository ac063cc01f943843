/*
 * Asks workers what is in a file, and keeps their answers: rules in the kernel's own pool, and the
 * fuller facts of single addresses in a cache.
 *
 * No call waits. One that has no answer yet gives STACK_WAITS_FOR_FILE, and sets `awaited`.
 */
#pragma once

#include "capture/files/code_file.h"
#include "capture/tables/row_pool.h"

struct rule_reader {
    struct worker_pool workers;
    struct row_pool *rows;
    uint32_t runtimes_seen; /* a bit for each, in any file so far */
    struct known_interpreters interpreters;
    /* When the first is full, it becomes the second. */
    struct table facts;
    struct table older_facts;
    struct chunk_rows chunk;
    /* Called in place of a request about a file that has been closed. */
    enum stack_end (*reopen)(void *owner, struct code_file *file, struct awaited_job *awaited);
    /* Sets the file's `debug` if it has one, and then `has_asked_for_debug`. */
    void (*find_debug)(void *owner, struct code_file *file, struct awaited_job *awaited);
    void *owner;
};

void rule_reader_init(struct rule_reader *reader, struct row_pool *rows, int poller);
void rule_reader_deinit(struct rule_reader *reader);

enum stack_end rule_reader_find_layout(struct rule_reader *reader, struct code_file *file,
                                       struct awaited_job *awaited);

/* These take ELF addresses. Facts are valid until the next job is finished. */
enum stack_end rule_reader_find_rule(struct rule_reader *reader, struct code_file *file,
                                     uint64_t address, struct rule *rule,
                                     struct awaited_job *awaited);
enum stack_end rule_reader_find_facts(struct rule_reader *reader, struct code_file *file,
                                      uint64_t address, bool is_exact,
                                      const struct address_facts **facts,
                                      struct awaited_job *awaited);

/* The Go binaries of observed processes, each opened once, and what a worker has said of them. */
#pragma once

#include "base/interner.h"
#include "files/target_file.h"
#include "process/mappings.h"
#include "runtimes/go/outside/protocol.h"

struct go_known_site {
    struct go_site site;
    const char *function; /* the innermost */
    const char *file;
};

struct go_file {
    int users;
    int result;                 /* -ENOENT if there is no Go in it; then the rest is empty */
    struct target_file *target; /* or NULL */
    uint64_t mapped_address;    /* the ELF address of the mapping's start */
    struct go_internals internals;
    struct table sites; /* by ELF address, to a go_known_site in `kept` */
    struct interner kept;
};

struct go_files {
    struct worker opener;
    struct worker parser;
    struct roots roots;
    struct table by_mapping;
    struct message request;
};

void go_files_init(struct go_files *files);
void go_files_deinit(struct go_files *files);

/* Never NULL. It is valid until the next go_files_prune, or as long as it has users. */
struct go_file *go_files_find(struct go_files *files, pid_t pid,
                              const struct mapping_report *mapping, bool is_program);
/* The same for a program that is yet to be run. */
struct go_file *go_files_find_by_path(struct go_files *files, const char *path);
void go_files_prune(struct go_files *files);

/* Asks about many ELF addresses at once, which is quicker than one by one. */
void go_files_learn_sites(struct go_files *files, struct go_file *file, const uint64_t *addresses,
                          size_t count);
/* Never NULL, and valid as long as the file. It has no flags if the address is not Go's code. */
const struct go_known_site *go_files_site(struct go_files *files, struct go_file *file,
                                          uint64_t address);

#include "symbols/debug/debug_files.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "symbols/debug/build_id_index.h"
#include "symbols/debug/debug_links.h"

#define IN_OWN_ROOT false
#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum {
    MOST_WARNINGS = 32
};

struct debug_finder {
    const text_vector *directories;
    struct file_access *access;
    struct build_id_index index;
    bool is_indexed;
    struct interner warnings;
};

enum verdict {
    ACCEPTED,
    SECOND_BEST,
    USELESS,
    MISMATCHED,
};

struct search {
    struct debug_finder *finder;
    enum verdict (*judge)(const struct search *search, struct binary *candidate);
    const char *path; /* of the file being described */
    const char *build_id;
    struct binary *binary;
    const struct debug_link *debug_link; /* set while candidates come from it */
    const struct supplement_link *supplement;
    const struct split_query *split;

    struct binary *found;
    bool is_done;
};

struct debug_finder *debug_finder_create(const text_vector *directories, struct file_access *access)
{
    struct debug_finder *finder = must_calloc(1, sizeof(*finder));
    finder->directories = directories;
    finder->access = access;
    return finder;
}

void debug_finder_destroy(struct debug_finder *finder)
{
    if (!finder)
        return;
    build_id_index_deinit(&finder->index);
    interner_deinit(&finder->warnings);
    free(finder);
}

static void refuse(const struct search *search, const char *path, const char *reason)
{
    struct interner *warnings = &search->finder->warnings;
    uint32_t count = interner_count(warnings);
    if (count < MOST_WARNINGS && interner_add_text(warnings, path) == count)
        log_warning("not using %s for %s: %s", path, path_base_name(search->path), reason);
}

/* Takes the descriptor. */
static void consider(struct search *search, int descriptor, const char *path,
                     bool is_in_target_root)
{
    AUTO_BINARY struct binary *candidate = NULL;
    if (descriptor < 0 || binary_create(descriptor, path, &candidate) < 0) {
        refuse(search, path, "it cannot be read as an ELF file");
        return;
    }
    candidate->is_in_target_root = is_in_target_root;
    enum verdict verdict = search->judge(search, candidate);
    if (verdict == MISMATCHED)
        refuse(search, path, "it does not match (it is from another build, or damaged)");
    if (verdict == ACCEPTED || (verdict == SECOND_BEST && !search->found)) {
        binary_release(search->found);
        search->found = TAKE(candidate, NULL);
        search->is_done = verdict == ACCEPTED;
    }
}

__attribute__((format(printf, 3, 4))) static void
try_path(struct search *search, bool is_in_target_root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    if (search->is_done || length >= sizeof(path))
        return;
    struct file_access *access = search->finder->access;
    int descriptor = access->open(access, is_in_target_root, path);
    if (descriptor >= 0 || descriptor == -ENOEXEC)
        consider(search, descriptor, path, is_in_target_root);
    else if (descriptor == -EINVAL &&
             strcmp(path_base_name(path), path_base_name(search->path)) != 0)
        refuse(search, path, "it is not a regular file");
}

static int directory_length(const char *path)
{
    return path_base_name(path) - path;
}

static void try_build_id_tree(struct search *search, bool is_in_target_root, const char *directory)
{
    const char *id = search->build_id;
    if (id[0])
        try_path(search, is_in_target_root, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
}

static void try_system_directories(struct search *search, bool is_in_target_root)
{
    if (is_in_target_root)
        try_build_id_tree(search, is_in_target_root, SYSTEM_DIRECTORY);
    try_build_id_tree(search, IN_OWN_ROOT, SYSTEM_DIRECTORY);
}

static void try_indexed_files(struct search *search)
{
    struct debug_finder *finder = search->finder;
    if (search->is_done || !search->build_id[0] || !finder->directories->count)
        return;
    if (!TAKE(finder->is_indexed, true))
        build_id_index_fill(&finder->index, finder->access);
    AUTO_VECTOR text_vector paths = {0};
    build_id_index_find(&finder->index, search->build_id, &paths);
    vector_for_each(path, &paths)
        try_path(search, IN_OWN_ROOT, "%s", *path);
}

static void try_user_directories(struct search *search)
{
    const char *name = path_base_name(search->path);
    vector_for_each(directory, search->finder->directories) {
        try_build_id_tree(search, IN_OWN_ROOT, *directory);
        if (search->build_id[0])
            try_path(search, IN_OWN_ROOT, "%s/%s/debuginfo", *directory, search->build_id);
    }
    try_indexed_files(search);
    /* These come last so that a stale file of the right name draws a warning only if it matters. */
    vector_for_each(directory, search->finder->directories) {
        if (search->found || !search->build_id[0])
            break;
        try_path(search, IN_OWN_ROOT, "%s/%s.debug", *directory, name);
        try_path(search, IN_OWN_ROOT, "%s/%s", *directory, name);
    }
}

static void try_download(struct search *search, enum download_kind kind)
{
    struct file_access *access = search->finder->access;
    if (search->is_done || !access->download || !search->build_id[0])
        return;
    AUTO_FREE char *path = NULL;
    int descriptor =
        access->download(access, kind, search->build_id, path_base_name(search->path), &path);
    if (descriptor >= 0)
        consider(search, descriptor, path, IN_OWN_ROOT);
}

static int finish(const struct search *search, struct binary **found)
{
    if (!search->found)
        return -ENOENT;
    *found = search->found;
    return 0;
}

static enum verdict judge_debug_file(const struct search *search, struct binary *candidate)
{
    const struct binary *binary = search->binary;
    if (candidate->status.st_ino == binary->status.st_ino &&
        candidate->status.st_dev == binary->status.st_dev)
        return USELESS;
    bool may_lack_id = search->debug_link && !(candidate->build_id[0] && binary->build_id[0]);
    if ((!may_lack_id && strcmp(candidate->build_id, binary->build_id) != 0) ||
        !has_same_layout(binary, candidate) ||
        (search->debug_link && !debug_link_matches(search->debug_link, candidate)))
        return MISMATCHED;
    if (binary_has_dwarf(candidate))
        return ACCEPTED;
    return binary_has_symbol_table(candidate) ? SECOND_BEST : USELESS;
}

static void try_debug_link(struct search *search)
{
    struct debug_link link;
    if (!debug_link_read(search->binary, &link))
        return;
    search->debug_link = &link;
    const char *path = search->path;
    int length = directory_length(path);
    bool is_in_target_root = search->binary->is_in_target_root;
    try_path(search, is_in_target_root, "%.*s%s", length, path, link.name);
    try_path(search, is_in_target_root, "%.*s.debug/%s", length, path, link.name);
    try_path(search, is_in_target_root, SYSTEM_DIRECTORY "%.*s%s", length, path, link.name);
    vector_for_each(directory, search->finder->directories) {
        try_path(search, IN_OWN_ROOT, "%s/%s", *directory, link.name);
        try_path(search, IN_OWN_ROOT, "%s%.*s%s", *directory, length, path, link.name);
    }
    search->debug_link = NULL;
}

int debug_file_for_binary(struct debug_finder *finder, struct binary *binary, struct binary **found)
{
    struct search search = {finder, judge_debug_file, binary->path, binary->build_id,
                            .binary = binary};
    try_system_directories(&search, binary->is_in_target_root);
    try_debug_link(&search);
    try_user_directories(&search);
    try_download(&search, DOWNLOAD_DEBUG_FILE);
    return finish(&search, found);
}

static enum verdict judge_executable(const struct search *search, struct binary *candidate)
{
    if (strcmp(candidate->build_id, search->build_id) != 0)
        return strcmp(candidate->path, search->path) == 0 ? USELESS : MISMATCHED;
    return binary_is_only_debug_data(candidate) ? SECOND_BEST : ACCEPTED;
}

int debug_file_for_build_id(struct debug_finder *finder, const char *build_id, const char *path,
                            struct binary **found)
{
    struct search search = {finder, judge_executable, path, .build_id = build_id};
    if (path[0] == '/')
        try_path(&search, IN_OWN_ROOT, "%s", path);
    if (!build_id[0])
        vector_for_each(directory, finder->directories)
            try_path(&search, IN_OWN_ROOT, "%s/%s", *directory, path_base_name(path));
    try_user_directories(&search);
    try_system_directories(&search, IN_OWN_ROOT);
    if (!search.found)
        try_download(&search, DOWNLOAD_DEBUG_FILE);
    if (!search.found)
        try_download(&search, DOWNLOAD_EXECUTABLE);
    return finish(&search, found);
}

/* The places are named after this machine's kernel, which need not be the one asked for. */
static enum verdict judge_kernel(const struct search *search, struct binary *candidate)
{
    if (strcmp(candidate->build_id, search->build_id) != 0)
        return strstr(candidate->path, "/vmlinux-") || strcmp(search->path, "vmlinux") != 0
                   ? USELESS
                   : MISMATCHED;
    return binary_has_dwarf(candidate) ? ACCEPTED : USELESS;
}

int debug_file_for_kernel(struct debug_finder *finder, const char *build_id, const char *name,
                          struct binary **found)
{
    struct search search = {finder, judge_kernel, name, .build_id = build_id};
    struct utsname system;
    if (!build_id[0] || uname(&system) < 0)
        return -ENOENT;
    try_system_directories(&search, IN_OWN_ROOT);
    try_path(&search, IN_OWN_ROOT, SYSTEM_DIRECTORY "/boot/vmlinux-%s", system.release);
    try_path(&search, IN_OWN_ROOT, SYSTEM_DIRECTORY "/lib/modules/%s/vmlinux", system.release);
    try_path(&search, IN_OWN_ROOT, "/lib/modules/%s/build/vmlinux", system.release);
    try_path(&search, IN_OWN_ROOT, "/boot/vmlinux-%s", system.release);
    try_user_directories(&search);
    try_download(&search, DOWNLOAD_DEBUG_FILE);
    return finish(&search, found);
}

static enum verdict judge_supplement(const struct search *search, struct binary *candidate)
{
    return supplement_link_matches(search->supplement, candidate) ? ACCEPTED : MISMATCHED;
}

int debug_file_for_supplement(struct debug_finder *finder, struct binary *debug,
                              struct binary **found)
{
    struct supplement_link link;
    if (!supplement_link_read(debug, &link))
        return -ENOENT;
    struct search search = {finder, judge_supplement, debug->path, link.id, .supplement = &link};
    const char *name = path_base_name(link.path);
    int length = link.path[0] == '/' ? 0 : directory_length(debug->path);
    try_path(&search, debug->is_in_target_root, "%.*s%s", length, debug->path, link.path);
    /* Fedora's links are relative to where the file really is, not to its .build-id link. */
    const char *shared_part = strstr(link.path, "/.dwz/");
    if (shared_part)
        try_path(&search, debug->is_in_target_root, SYSTEM_DIRECTORY "%s", shared_part);
    try_system_directories(&search, debug->is_in_target_root);
    vector_for_each(directory, finder->directories) {
        try_build_id_tree(&search, IN_OWN_ROOT, *directory);
        try_path(&search, IN_OWN_ROOT, "%s%s", *directory, shared_part ? shared_part : link.path);
        try_path(&search, IN_OWN_ROOT, "%s/%s", *directory, name);
    }
    try_indexed_files(&search);
    try_download(&search, DOWNLOAD_DEBUG_FILE);
    if (!search.found)
        refuse(&search, link.path, "it is missing, so inlined functions may lack their names");
    return finish(&search, found);
}

static enum verdict judge_split_file(const struct search *search, struct binary *candidate)
{
    return search->split->accept(candidate, search->split->context) ? ACCEPTED : MISMATCHED;
}

int debug_file_for_split_unit(struct debug_finder *finder, const struct split_query *query)
{
    const struct binary *binary = query->binary;
    const struct binary *debug = query->debug;
    struct search search = {finder, judge_split_file, binary->path, "", .split = query};
    AUTO_FREE char *package = must_format("%s.dwp", path_base_name(binary->path));
    const char *name = query->name ? query->name : package;
    if (name[0] == '/')
        try_path(&search, debug->is_in_target_root, "%s", name);
    else if (query->directory && query->directory[0] == '/')
        try_path(&search, debug->is_in_target_root, "%s/%s", query->directory, name);
    const char *base_name = path_base_name(name);
    try_path(&search, binary->is_in_target_root, "%.*s%s", directory_length(binary->path),
             binary->path, base_name);
    if (debug != binary)
        try_path(&search, debug->is_in_target_root, "%.*s%s", directory_length(debug->path),
                 debug->path, base_name);
    if (!query->name)
        try_path(&search, debug->is_in_target_root, "%s.dwp", debug->path);
    vector_for_each(directory, finder->directories) {
        try_path(&search, IN_OWN_ROOT, "%s/%s", *directory, name);
        try_path(&search, IN_OWN_ROOT, "%s/%s", *directory, base_name);
    }
    binary_release(search.found);
    return search.is_done ? 0 : -ENOENT;
}

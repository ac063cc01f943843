/* The opener's own side of files/opener.h. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "files/envelope.h"
#include "files/moved_code.h"
#include "files/sameness.h"
#include "host/facts.h"

/* Not in the kernel's headers, or only in newer ones. */
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

/* One request, and what it has found. */
struct search {
    struct open_reply reply;
    const char *path;
    int descriptor;
    struct open_root root;
    struct message moved_code;
    char program[PATH_MAX];
};

static enum file_system classify_file_system(int descriptor)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC, TMPFS_MAGIC,
        RAMFS_MAGIC,      SQUASHFS_MAGIC,  EROFS_SUPER_MAGIC_V1, ZFS_MAGIC,        BCACHEFS_MAGIC,
    };
    struct statfs system = {0};
    fstatfs(descriptor, &system);
    for (size_t i = 0; i < ARRAY_COUNT(local); i++)
        if ((uint32_t)system.f_type == local[i])
            return FILE_SYSTEM_LOCAL;
    return system.f_type == OVERLAYFS_SUPER_MAGIC ? FILE_SYSTEM_OVERLAY : FILE_SYSTEM_REMOTE;
}

static void find_mapped_file(struct received *request, struct search *found)
{
    struct mapped_file_query query;
    received_get(request, &query);
    found->path = cursor_string(&request->body);
    struct open_root others[MESSAGE_MAX_DESCRIPTORS];
    size_t count = 0;
    for (int directory; (directory = received_take_descriptor(request)) >= 0; count++)
        others[count] = (struct open_root){cursor_u64(&request->body), directory, -1, 0};
    found->descriptor =
        query.image_address
            ? moved_code_copy_from_memory(procfs_find_live_thread(query.pid, found->program),
                                          query.image_address)
            : file_search_open(&query, found->path, others, count, &found->root);
    for (size_t i = 0; i < count; i++)
        open_root_close(&others[i]);
    if (found->descriptor >= 0 && !is_elf_file(found->descriptor)) {
        AUTO_CLOSE int archive = found->descriptor;
        found->descriptor =
            moved_code_copy_from_archive(archive, query.offset, &found->reply.image_offset);
    }
}

static void examine_process(struct received *request, struct search *found)
{
    pid_t task = procfs_find_live_thread(cursor_u32(&request->body), found->program);
    if (!task)
        return;
    char link[64];
    snprintf(link, sizeof(link), "/proc/%d/exe", task);
    found->root = open_root_of(task);
    AUTO_CLOSE int program = file_open_regular(link);
    moved_code_list(task, program, found->program, &found->moved_code);
    found->descriptor = program < 0 ? program : -ENOENT;
}

static void descriptor_path(int descriptor, char path[64])
{
    snprintf(path, 64, "/proc/self/fd/%d", descriptor);
}

static bool was_reached_by_link(int descriptor, const char *path)
{
    char link[64];
    char target[PATH_MAX] = "";
    descriptor_path(descriptor, link);
    return readlink(link, target, sizeof(target) - 1) < 0 ||
           strcmp(path_base_name(target), path_base_name(path)) != 0;
}

static void find_by_path(struct received *request, struct search *found)
{
    found->path = cursor_string(&request->body);
    CLEANUP(open_root_close) struct open_root root = OWN_ROOT;
    if (cursor_u8(&request->body) && (root.directory = received_take_descriptor(request)) < 0)
        return;
    found->descriptor = open_root_open_file(&root, found->path);
    found->reply.is_link =
        found->descriptor >= 0 && was_reached_by_link(found->descriptor, found->path);
}

static void find_first_binary(struct received *request, struct search *found)
{
    CLEANUP(open_root_close) struct open_root root = OWN_ROOT;
    if (cursor_u8(&request->body) && (root.directory = received_take_descriptor(request)) < 0)
        return;
    while (found->descriptor < 0 && cursor_remaining(&request->body)) {
        bool is_in_root = cursor_u8(&request->body);
        found->path = cursor_string(&request->body);
        found->descriptor = open_root_open_file(is_in_root ? &root : &OWN_ROOT, found->path);
    }
}

/* So that a small program keeps its names even if it is overwritten before the run ends. */
static int copy_file(int descriptor, off_t size)
{
    AUTO_CLOSE int copy = memfd_create("bpfprof-copy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_copied = copy >= 0 && sendfile(copy, descriptor, &(off_t){0}, size) == size &&
                     fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
    return is_copied ? TAKE(copy, -1) : -EIO;
}

/* A worker that parses may ask for any path, so it is given only ELF files. */
static int make_envelope(enum open_request_type type, struct search *found)
{
    struct stat *status = &found->reply.status;
    int result = found->descriptor < 0 ? found->descriptor : file_status(found->descriptor, status);
    if (result < 0)
        return result;
    if (type != OPEN_ANY_FILE && !is_elf_file(found->descriptor))
        return -ENOEXEC;
    found->reply.file_system = classify_file_system(found->descriptor);
    if (type == OPEN_MAPPED_FILE && found->reply.file_system != FILE_SYSTEM_REMOTE)
        found->reply.fingerprint = file_fingerprint(found->descriptor, status->st_size);
    AUTO_CLOSE int copy = type == OPEN_MAPPED_FILE && status->st_size <= IMAGE_LARGEST_COPY
                              ? copy_file(found->descriptor, status->st_size)
                              : -1;
    return envelope_create(copy >= 0 ? copy : found->descriptor);
}

static void answer(struct received *request, struct message *reply)
{
    struct search found = {.path = "", .descriptor = -ESRCH, .root = OWN_ROOT};
    if (request->type == OPEN_MAPPED_FILE)
        find_mapped_file(request, &found);
    else if (request->type == EXAMINE_PROCESS)
        examine_process(request, &found);
    else if (request->type == OPEN_FIRST_BINARY)
        find_first_binary(request, &found);
    else
        find_by_path(request, &found);

    AUTO_CLOSE int envelope = make_envelope(request->type, &found);
    char link[64];
    descriptor_path(found.descriptor, link);
    AUTO_CLOSE int handle = envelope >= 0 && request->type == OPEN_MAPPED_FILE &&
                                    found.reply.file_system != FILE_SYSTEM_REMOTE
                                ? open(link, O_PATH | O_CLOEXEC)
                                : -1;
    /* Before the reply, so that a close that hangs is held against this request. */
    close_descriptor(&found.descriptor);
    found.reply.result = envelope < 0 ? envelope : 0;
    found.reply.has_handle = handle >= 0;
    found.reply.root_identity = found.root.identity;
    found.reply.root_device = found.root.device;

    message_begin(reply, request->type);
    message_put(reply, &found.reply);
    message_put_text(reply, found.path);
    message_put_bytes(reply, found.moved_code.body.items, found.moved_code.body.count);
    message_deinit(&found.moved_code);
    const int descriptors[] = {envelope, handle, found.root.directory, found.root.mount_namespace};
    for (size_t i = 0; i < ARRAY_COUNT(descriptors); i++)
        if (descriptors[i] >= 0)
            message_put_descriptor(reply, descriptors[i]);
    int result = channel_send(request->channel, reply, -1);
    open_root_close(&found.root);
    if (result < 0)
        _exit(0);
}

static void compare_files(struct received *request, struct message *reply)
{
    const char *build_id = cursor_string(&request->body);
    const char *debug_link = cursor_string(&request->body);
    struct handed_file files[2];
    uint32_t debug_data[2];
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        files[i] = handed_file_take(request);
        CLEANUP(open_root_close) struct open_root root = OWN_ROOT;
        if (files[i].is_in_target_root)
            root.directory = received_take_descriptor(request);
        debug_data[i] = debug_data_near(&root, files[i].path, build_id, debug_link);
    }
    uint8_t is_copy = !(debug_data[0] & ~debug_data[1]) && files_are_same(&files[0], &files[1]);
    for (size_t i = 0; i < ARRAY_COUNT(files); i++)
        handed_file_close(&files[i]);
    message_begin(reply, COMPARE_FILES);
    message_put(reply, &is_copy);
    if (channel_send(request->channel, reply, -1) < 0)
        _exit(0);
}

static void serve(struct channel *channel)
{
    /* The kernel counts the files in envelopes against this process's limit on descriptors. */
    host_raise_limits();
    CLEANUP(message_deinit) struct message reply = {0};
    for (struct received request; channel_receive(channel, -1, &request) == 0;)
        (request.type == COMPARE_FILES ? compare_files : answer)(&request, &reply);
}

const struct worker_kind opener_kind = {"bpfprof-opener", .keeps_privileges = true,
                                        .is_urgent = true, .serve = serve};

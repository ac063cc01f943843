#include "files/target_file.h"

#include <elf.h>
#include <errno.h>
#include <sys/auxv.h>

#include "base/file.h"
#include "base/hash.h"
#include "files/envelope.h"
#include "files/sameness.h"
#include "profile/profile.h"

#define DISK_STALL_TIME (8 * SECOND)
#define SERVER_STALL_TIME (2 * SECOND)

struct handover {
    uint64_t id;
    struct stat status;
    uint64_t fingerprint;
    uint32_t is_in_target_root;
    uint32_t is_vdso;
};

struct target_file *target_file_create(const char *path, struct root *root, int envelope,
                                       const struct stat *status, enum file_system file_system)
{
    static atomic_ullong last_id;
    struct target_file *file = must_calloc(1, sizeof(*file));
    *file = (struct target_file){
        .references = 1,
        .id = ++last_id,
        .path = must_strdup(path),
        .root = root_retain(root),
        .envelope = envelope,
        .status = *status,
        .file_system = file_system,
    };
    return file;
}

struct target_file *target_file_create_vdso(void)
{
    return target_file_create(MAPPING_VDSO, NULL, -1, &(struct stat){0}, FILE_SYSTEM_LOCAL);
}

struct target_file *target_file_create_closed(const struct target_file *open)
{
    struct target_file *file =
        target_file_create(open->path, open->root, -1, &open->status, open->file_system);
    file->id = open->id;
    file->is_closed = true;
    file->fingerprint = open->fingerprint;
    memcpy(file->build_id, open->build_id, sizeof(file->build_id));
    return file;
}

void target_file_offer_twin(struct target_file *file, struct target_file *copy)
{
    /* A small file was copied when it was opened. */
    if (file->twin || file->status.st_size <= IMAGE_LARGEST_COPY)
        return;
    memcpy(copy->build_id, file->build_id, sizeof(copy->build_id));
    file->twin = target_file_create_closed(copy);
}

struct target_file *target_file_retain(struct target_file *file)
{
    if (file)
        file->references++;
    return file;
}

void target_file_release(struct target_file *file)
{
    if (!file || --file->references > 0)
        return;
    close_descriptor(&file->envelope);
    root_release(file->root);
    target_file_release(file->twin);
    free(file->path);
    free(file);
}

int64_t target_file_stall_time(const struct target_file *file)
{
    return file->file_system == FILE_SYSTEM_LOCAL ? DISK_STALL_TIME : SERVER_STALL_TIME;
}

uint64_t target_file_stall_group(const struct target_file *file)
{
    return file->file_system == FILE_SYSTEM_LOCAL ? hash_combine(1, file->id) : file->status.st_dev;
}

bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return !text[length] && length < sizeof(build_id_text);
}

bool target_file_set_build_id(struct target_file *file, const char *text)
{
    return is_build_id(text) && memcpy(file->build_id, text, strlen(text) + 1);
}

void target_file_put(const struct target_file *file, struct message *request)
{
    struct handover handover = {file->id, file->status, target_file_lasting_fingerprint(file),
                                file->root != NULL, file->envelope < 0 && !file->is_closed};
    message_put(request, &handover);
    message_put_text(request, file->path);
    if (file->envelope >= 0)
        message_put_descriptor(request, file->envelope);
}

struct handed_file handed_file_take(struct received *request)
{
    struct handover handover;
    received_get(request, &handover);
    AUTO_CLOSE int envelope = handover.is_vdso ? -ENOENT : received_take_descriptor(request);
    struct handed_file file = {
        .id = handover.id,
        .path = cursor_string(&request->body),
        .status = handover.status,
        .is_in_target_root = handover.is_in_target_root,
        .is_vdso = handover.is_vdso,
        .descriptor = envelope < 0 ? envelope : envelope_open(envelope),
    };
    struct stat now;
    if (handover.fingerprint && handed_file_has_changed(&file) &&
        file_status(file.descriptor, &now) == 0 &&
        file_fingerprint(file.descriptor, now.st_size) == handover.fingerprint)
        file.status = now;
    return file;
}

void handed_file_close(struct handed_file *file)
{
    close_descriptor(&file->descriptor);
}

static int parse_vdso(struct binary **binary)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    struct span bytes = {(const uint8_t *)header,
                         header->e_shoff + header->e_shnum * header->e_shentsize};
    return binary_from_memory(bytes, MAPPING_VDSO, binary);
}

int handed_file_parse(const struct handed_file *file, struct binary **binary)
{
    int result = file->is_vdso ? parse_vdso(binary)
                 : file->descriptor < 0
                     ? file->descriptor
                     : binary_read(file->descriptor, &file->status, file->path, binary);
    if (result == 0)
        (*binary)->is_in_target_root = file->is_in_target_root;
    return result;
}

bool handed_file_has_changed(const struct handed_file *file)
{
    return file->status.st_size > IMAGE_LARGEST_COPY &&
           file_has_changed(file->descriptor, &file->status);
}

bool handed_file_is_intact(const struct handed_file *file, const struct binary *binary)
{
    return !binary->image.mapped_size || !handed_file_has_changed(file);
}

#include "binary/image.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static void patch_missing_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    size_t page_size = getauxval(AT_PAGESZ);
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved_errno;
}

static void survive_shrinking_files(void)
{
    struct sigaction action = {.sa_sigaction = patch_missing_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

static int map_file(int descriptor, size_t size, struct image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, survive_shrinking_files);

    size_t mapped_size = size + 2 * getauxval(AT_PAGESZ);
    void *memory = mmap(NULL, mapped_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    if (mmap(memory, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
        int result = -errno;
        munmap(memory, mapped_size);
        return result;
    }
    *image = (struct image){{memory, size}, mapped_size};
    return 0;
}

int image_load(int descriptor, size_t size, struct image *image)
{
    if (size > IMAGE_LARGEST_COPY)
        return map_file(descriptor, size, image);
    uint8_t *copy = calloc(size + 1, 1);
    if (!copy)
        return -ENOMEM;
    if (pread(descriptor, copy, size, 0) != (ssize_t)size) {
        free(copy);
        return -EIO;
    }
    *image = (struct image){.bytes = {copy, size}};
    return 0;
}

int image_copy(struct span bytes, struct image *image)
{
    uint8_t *copy = calloc(bytes.size + 1, 1);
    if (!copy)
        return -ENOMEM;
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    *image = (struct image){.bytes = {copy, bytes.size}};
    return 0;
}

void image_deinit(struct image *image)
{
    if (image->mapped_size)
        munmap((void *)image->bytes.data, image->mapped_size);
    else
        free((void *)image->bytes.data);
    *image = (struct image){0};
}

void image_trim(const struct image *image)
{
    if (image->mapped_size)
        madvise((void *)image->bytes.data, image->mapped_size, MADV_DONTNEED);
}

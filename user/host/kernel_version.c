#include "host/kernel_version.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/memory.h"

static struct kernel_version parse_numbers(const char *text)
{
    unsigned numbers[3] = {0};
    for (size_t i = 0; i < ARRAY_COUNT(numbers) && isdigit((unsigned char)*text); i++) {
        char *end;
        numbers[i] = strtoul(text, &end, 10);
        if (*end != '.')
            break;
        text = end + 1;
    }
    return (struct kernel_version){numbers[0], numbers[1], numbers[2]};
}

static void take_patch_level(struct kernel_version *version, const char *text)
{
    struct kernel_version stated = parse_numbers(text);
    if (stated.major == version->major && stated.minor == version->minor)
        version->patch = stated.patch;
}

struct kernel_version kernel_version_parse(const char *release, const char *build,
                                           const char *signature)
{
    struct kernel_version version = parse_numbers(release);
    const char *debian = strstr(build, "Debian ");
    if (debian) {
        debian += strlen("Debian ");
        if (isdigit((unsigned char)debian[0]) && debian[1] == ':') /* a package epoch */
            debian += 2;
        take_patch_level(&version, debian);
    }
    const char *last_word = strrchr(signature, ' ');
    if (last_word)
        take_patch_level(&version, last_word + 1);
    return version;
}

struct kernel_version kernel_version_running(void)
{
    struct utsname names = {0};
    char release[sizeof(names.release)];
    char signature[256];
    uname(&names);
    /* `setarch --uname-2.6` changes what uname says, but not this file. */
    if (file_read_line("/proc/sys/kernel/osrelease", release, sizeof(release)) < 0)
        memcpy(release, names.release, sizeof(release));
    if (file_read_line("/proc/version_signature", signature, sizeof(signature)) < 0)
        signature[0] = '\0';
    return kernel_version_parse(release, names.version, signature);
}

bool kernel_build_is_realtime(const char *build)
{
    return strstr(build, " PREEMPT_RT") || strstr(build, " PREEMPT RT");
}

bool kernel_running_is_realtime(void)
{
    struct utsname names = {0};
    uname(&names);
    return kernel_build_is_realtime(names.version);
}

bool kernel_version_before(struct kernel_version version, unsigned major, unsigned minor)
{
    return version.major < major || (version.major == major && version.minor < minor);
}

bool kernel_version_can_freeze(struct kernel_version version)
{
    if (kernel_version_before(version, 5, 19) || !kernel_version_before(version, 6, 4))
        return false;
    if (version.major == 6 && version.minor == 1)
        return version.patch < 36;
    if (version.major == 6 && version.minor == 3)
        return version.patch < 10;
    return true;
}

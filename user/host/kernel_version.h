/*
 * Which upstream release a kernel is built from. Features are probed, so this serves only for what
 * cannot be: a bug that freezes the machine, and the reason why a probe failed.
 */
#pragma once

#include <stdbool.h>

struct kernel_version {
    unsigned major, minor, patch;
};

/*
 * Debian and Ubuntu put a zero in `release` (uname -r) for the patch level. Debian's is in `build`
 * (uname -v), and Ubuntu's in `signature` (/proc/version_signature, or empty).
 */
struct kernel_version kernel_version_parse(const char *release, const char *build,
                                           const char *signature);
struct kernel_version kernel_version_running(void);

/* Whether it was built with PREEMPT_RT. */
bool kernel_build_is_realtime(const char *build);
bool kernel_running_is_realtime(void);

bool kernel_version_before(struct kernel_version version, unsigned major, unsigned minor);

/* Whether reading user memory from an interrupt can deadlock in the hardened copy check. */
bool kernel_version_can_freeze(struct kernel_version version);

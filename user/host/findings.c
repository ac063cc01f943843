#include "host/findings.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdarg.h>

#define FIX_CAPABILITIES "run it with sudo, or grant the capabilities that 'man bpfprof' lists"
#define FIX_DESCRIPTORS "raise the hard limit (ulimit -Hn, or LimitNOFILE= in a systemd unit)"
#define FIX_KERNEL "use a distribution's kernel, 5.10 or later"
#define FIX_MEMLOCK                                                                      \
    "raise the hard limit (ulimit -Hl unlimited, or LimitMEMLOCK=infinity in a systemd " \
    "unit), or grant CAP_SYS_RESOURCE"

enum {
    DESCRIPTORS_PER_CPU = 2,
    DESCRIPTORS_FOR_SAMPLER = 32,
    DESCRIPTORS_FOR_BINARIES = 96,
};

__attribute__((format(printf, 3, 4))) static struct finding
found(enum verdict verdict, const char *fix, const char *format, ...)
{
    struct finding finding = {.verdict = verdict, .fix = fix};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.cause, sizeof(finding.cause), format, arguments);
    va_end(arguments);
    return finding;
}

#define fine(...) found(VERDICT_FINE, NULL, __VA_ARGS__)

static bool holds(const struct host_facts *facts, int capability)
{
    return facts->capabilities >> capability & 1;
}

/* For the capabilities that were split from CAP_SYS_ADMIN. */
static bool holds_or_administers(const struct host_facts *facts, int capability)
{
    return holds(facts, capability) || holds(facts, CAP_SYS_ADMIN);
}

static bool may_sample(const struct host_facts *facts)
{
    return !facts->in_user_namespace && holds_or_administers(facts, CAP_BPF) &&
           holds_or_administers(facts, CAP_PERFMON);
}

/* Later kernels charge BPF maps to the memory cgroup. */
static bool maps_count_as_locked(const struct host_facts *facts)
{
    return kernel_version_before(facts->kernel, 5, 11) && facts->memlock_limit != RLIM_INFINITY;
}

static struct finding judge_privileges(const struct host_facts *facts)
{
    if (facts->in_user_namespace)
        return found(VERDICT_REFUSED, "run it on the host, or in a container that real root starts",
                     "capabilities inside a user namespace do not allow sampling");
    if (may_sample(facts))
        return fine("may load BPF programs and open perf events");
    bool bpf = holds(facts, CAP_BPF);
    bool perfmon = holds(facts, CAP_PERFMON);
    return found(VERDICT_REFUSED, FIX_CAPABILITIES, "sampling needs root privileges, or %s%s%s",
                 bpf ? "" : "CAP_BPF", bpf || perfmon ? "" : " and ", perfmon ? "" : "CAP_PERFMON");
}

static struct finding judge_kernel(const struct host_facts *facts,
                                   const struct host_request *request)
{
    struct kernel_version kernel = facts->kernel;
    /* CVE-2024-50138: the ring buffer takes a lock that sleeps, with or without user stacks. */
    if (facts->is_realtime && kernel_version_before(kernel, 6, 12))
        return found(request->force ? VERDICT_LOSS : VERDICT_REFUSED,
                     request->force ? "upgrade to 6.12 or later"
                                    : "upgrade to 6.12 or later, or pass --force if this kernel "
                                      "has the fix for CVE-2024-50138",
                     "Linux %u.%u.%u with PREEMPT_RT can freeze when BPF sends a sample",
                     kernel.major, kernel.minor, kernel.patch);
    if (!kernel_version_can_freeze(kernel) || request->kernel_only)
        return fine("Linux %u.%u.%u", kernel.major, kernel.minor, kernel.patch);
    return found(request->force ? VERDICT_LOSS : VERDICT_REFUSED,
                 request->force ? "upgrade to 6.1.36, 6.3.10, 6.4 or later"
                                : "upgrade to 6.1.36, 6.3.10, 6.4 or later, use --kernel-only, or "
                                  "pass --force if this kernel has the fix",
                 "Linux %u.%u.%u can freeze when a profiler reads user stacks", kernel.major,
                 kernel.minor, kernel.patch);
}

static struct finding judge_lockdown(const struct host_facts *facts)
{
    if (facts->lockdown == LOCKDOWN_CONFIDENTIALITY)
        return found(VERDICT_REFUSED, "boot with lockdown=integrity",
                     "the kernel's lockdown mode, confidentiality, stops BPF from reading tasks");
    return fine(facts->lockdown == LOCKDOWN_NONE ? "off" : "integrity, which allows sampling");
}

static struct finding memlock_too_low(const struct host_facts *facts)
{
    return found(VERDICT_REFUSED, FIX_MEMLOCK,
                 "the sampler's buffers do not fit in the memlock limit of %llu KiB",
                 (unsigned long long)facts->memlock_limit / 1024);
}

static struct finding too_few_descriptors(const struct host_facts *facts)
{
    return found(VERDICT_REFUSED, FIX_DESCRIPTORS, "the limit of %llu open files is too low",
                 (unsigned long long)facts->descriptor_limit);
}

static struct finding judge_denial(const struct host_facts *facts, const char *call, int code)
{
    if (facts->under_seccomp)
        return found(VERDICT_REFUSED,
                     "allow bpf and perf_event_open in the container's or service's filter",
                     "%s failed (%s), and a seccomp filter is in force", call, strerror(-code));
    if (code == -EPERM || code == -EACCES)
        return found(VERDICT_REFUSED, "look for an SELinux or AppArmor denial in the audit log",
                     "%s failed (%s) despite the capabilities", call, strerror(-code));
    return found(VERDICT_REFUSED, FIX_KERNEL, "this kernel lacks what the sampler needs (%s: %s)",
                 call, strerror(-code));
}

static struct finding judge_bpf(const struct host_facts *facts)
{
    struct finding finding;
    if (!facts->bpf_error)
        return fine("ring buffers work");
    if (host_judge_failure(facts, facts->bpf_error, &finding))
        return finding;
    return judge_denial(facts, "bpf", facts->bpf_error);
}

static struct finding judge_perf(const struct host_facts *facts)
{
    struct finding finding;
    if (!facts->perf_error)
        return fine("the CPU clock works, at up to %ld Hz", facts->max_sample_rate);
    /* Levels above 2 are Debian's and Ubuntu's own, and some ignore CAP_PERFMON. */
    if (facts->perf_error == -EACCES && facts->perf_paranoid > 2 && !holds(facts, CAP_SYS_ADMIN))
        return found(VERDICT_REFUSED,
                     "run 'sysctl kernel.perf_event_paranoid=2', or grant CAP_SYS_ADMIN",
                     "kernel.perf_event_paranoid is %ld, at which CAP_PERFMON is not enough",
                     facts->perf_paranoid);
    if (facts->perf_error == -EMFILE && host_judge_failure(facts, facts->perf_error, &finding))
        return finding;
    return judge_denial(facts, "perf_event_open", facts->perf_error);
}

static struct finding judge_btf(const struct host_facts *facts, const struct host_request *request)
{
    /* The kernel itself looks its scheduler's tracepoints up by their types. */
    if (request->follows_waits && !facts->has_btf)
        return found(VERDICT_REFUSED, "use --mode cpu, or a kernel with CONFIG_DEBUG_INFO_BTF",
                     "waits need the kernel's own BTF, which is not at /sys/kernel/btf/vmlinux");
    if (request->btf_path && facts->btf_file_error)
        return found(VERDICT_REFUSED, "give --btf this kernel's raw BTF, or a vmlinux that has it",
                     "cannot read BTF from %.160s (%s)", request->btf_path,
                     facts->btf_file_error == -ENODATA ? "it has none"
                                                       : strerror(-facts->btf_file_error));
    if (request->btf_path)
        return fine("from %s", request->btf_path);
    if (facts->has_btf)
        return fine("the kernel describes its own types");
    return found(VERDICT_REFUSED,
                 "mount sysfs, or pass --btf FILE with this kernel's BTF or its vmlinux",
                 "the kernel's BTF is not at /sys/kernel/btf/vmlinux");
}

static struct finding judge_processes(const struct host_facts *facts)
{
    if (!facts->has_own_proc)
        return found(VERDICT_REFUSED, "run 'mount -t proc proc /proc' in this namespace",
                     "/proc is missing, or belongs to another PID namespace");
    if (!holds(facts, CAP_SYS_PTRACE) ||
        !(holds(facts, CAP_DAC_READ_SEARCH) || holds(facts, CAP_DAC_OVERRIDE)))
        return found(VERDICT_LOSS,
                     "run it with sudo, or grant CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
                     "other users' processes will lack names and whole stacks");
    if (!holds_or_administers(facts, CAP_CHECKPOINT_RESTORE))
        return found(VERDICT_LOSS, "grant CAP_CHECKPOINT_RESTORE",
                     "deleted or replaced binaries will lack names and whole stacks");
    return fine(facts->in_pid_namespace ? "those of this PID namespace" : "all can be read");
}

static struct finding judge_kernel_names(const struct host_facts *facts)
{
    if (facts->kptr_restrict >= 2)
        return found(VERDICT_LOSS, "run 'sysctl kernel.kptr_restrict=1'",
                     "kernel frames will have no names, because kernel.kptr_restrict is %ld",
                     facts->kptr_restrict);
    if (!holds(facts, CAP_SYSLOG) && (facts->kptr_restrict || facts->perf_paranoid > 1))
        return found(VERDICT_LOSS, "run it with sudo, or grant CAP_SYSLOG",
                     "kernel frames will have no names, because /proc/kallsyms hides addresses");
    return fine("/proc/kallsyms shows addresses");
}

static struct finding judge_limits(const struct host_facts *facts)
{
    unsigned long long limit = facts->descriptor_limit;
    rlim_t least = DESCRIPTORS_FOR_SAMPLER + DESCRIPTORS_PER_CPU * (rlim_t)facts->online_cpus;
    if (limit < least)
        return too_few_descriptors(facts);
    if (limit < least + DESCRIPTORS_FOR_BINARIES)
        return found(
            VERDICT_LOSS, FIX_DESCRIPTORS,
            "with a limit of %llu open files, some binaries may lack names and whole stacks",
            limit);
    return fine("%llu open files, for %ld online CPU%s", limit, facts->online_cpus,
                facts->online_cpus == 1 ? "" : "s");
}

static void add(finding_vector *findings, const char *topic, struct finding finding)
{
    finding.topic = topic;
    vector_push(findings, finding);
}

void host_judge(const struct host_facts *facts, const struct host_request *request,
                finding_vector *findings)
{
    add(findings, "kernel", judge_kernel(facts, request));
    add(findings, "privileges", judge_privileges(facts));
    add(findings, "lockdown", judge_lockdown(facts));
    add(findings, "BTF", judge_btf(facts, request));
    /* Without privileges the rest would only say so again. */
    if (!may_sample(facts))
        return;
    add(findings, "BPF", judge_bpf(facts));
    add(findings, "perf events", judge_perf(facts));
    add(findings, "processes", judge_processes(facts));
    if (!request->user_only)
        add(findings, "kernel names", judge_kernel_names(facts));
    add(findings, "limits", judge_limits(facts));
}

bool host_judge_failure(const struct host_facts *facts, int code, struct finding *finding)
{
    if (code == -EMFILE)
        *finding = too_few_descriptors(facts);
    else if (code == -EPERM && maps_count_as_locked(facts))
        *finding = memlock_too_low(facts);
    else if (kernel_version_before(facts->kernel, 5, 10))
        *finding = found(VERDICT_REFUSED, FIX_KERNEL, "Linux %u.%u is too old for the sampler",
                         facts->kernel.major, facts->kernel.minor);
    else
        return false;
    return true;
}

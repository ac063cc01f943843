#include <errno.h>
#include <linux/capability.h>

#include "host/findings.h"
#include "unit.h"

#define BIT(capability) (1ULL << (capability))

static const struct host_request plain_request = {0};

static struct host_facts good_host(void)
{
    return (struct host_facts){.kernel = {6, 12, 0},
                               .capabilities = UINT64_MAX,
                               .has_own_proc = true,
                               .has_btf = true,
                               .perf_paranoid = 2,
                               .max_sample_rate = 100000,
                               .online_cpus = 4,
                               .descriptor_limit = 1024,
                               .memlock_limit = RLIM_INFINITY};
}

/* The first of the worst findings. */
static struct finding worst(const struct host_facts *facts, const struct host_request *request)
{
    AUTO_VECTOR finding_vector findings = {0};
    struct finding result = {.verdict = VERDICT_FINE};
    host_judge(facts, request, &findings);
    vector_for_each(finding, &findings) {
        assert_true((finding->fix == NULL) == (finding->verdict == VERDICT_FINE));
        if (finding->verdict > result.verdict)
            result = *finding;
    }
    return result;
}

static void assert_finding(struct finding finding, enum verdict verdict, const char *cause,
                           const char *fix)
{
    assert_int_equal(finding.verdict, verdict);
    if (!strstr(finding.cause, cause) || !finding.fix || !strstr(finding.fix, fix))
        fail_msg("expected '%s' and '%s' in '%s: %s'", cause, fix, finding.cause, finding.fix);
}

/* Judges a good host with the changes that follow. */
#define JUDGE(...)                             \
    ({                                         \
        struct host_facts facts = good_host(); \
        __VA_ARGS__;                           \
        worst(&facts, &plain_request);         \
    })

TEST(finds_the_upstream_version_behind_a_distributions)
{
    static const struct {
        const char *release, *build, *signature;
        struct kernel_version version;
        bool can_freeze;
    } cases[] = {
        {"6.1.0-50-amd64", "#1 SMP Debian 6.1.176-1 (2026-07-02)", "", {6, 1, 176}, false},
        {"6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)", "", {6, 1, 27}, true},
        {"6.1.0-0.deb11.21-amd64", "#1 SMP Debian 6.1.90-1~bpo11+1", "", {6, 1, 90}, false},
        {"6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1", "", {6, 1, 63}, false},
        {"6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.77", {6, 1, 77}, false},
        {"6.2.0-39-generic", "#40-Ubuntu", "Ubuntu 6.2.0-39.40-generic 6.2.16", {6, 2, 16}, true},
        {"6.1.20", "#1 SMP Debian 12.2.99", "", {6, 1, 20}, true},
        {"5.18.19", "", "", {5, 18, 19}, false},
        {"5.19", "", "", {5, 19, 0}, true},
        {"6.0.19+", "", "", {6, 0, 19}, true},
        {"6.1.35", "", "", {6, 1, 35}, true},
        {"6.1.36", "", "", {6, 1, 36}, false},
        {"6.3.9-arch1-1", "", "", {6, 3, 9}, true},
        {"6.3.10", "", "", {6, 3, 10}, false},
        {"6.4-rc7", "", "", {6, 4, 0}, false},
        {"7.1.0", "", "", {7, 1, 0}, false},
        {"", "Debian ", " ", {0, 0, 0}, false},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct kernel_version version =
            kernel_version_parse(cases[i].release, cases[i].build, cases[i].signature);
        assert_memory_equal(&version, &cases[i].version, sizeof(version));
        assert_int_equal(kernel_version_can_freeze(version), cases[i].can_freeze);
    }
}

TEST(refuses_a_freezing_kernel_unless_told_otherwise)
{
    struct host_facts facts = good_host();
    facts.kernel = (struct kernel_version){6, 2, 16};
    assert_finding(worst(&facts, &plain_request), VERDICT_REFUSED, "6.2.16 can freeze", "--force");
    assert_finding(worst(&facts, &(struct host_request){.force = true}), VERDICT_LOSS, "freeze",
                   "upgrade");
    assert_int_equal(worst(&facts, &(struct host_request){.kernel_only = true}).verdict,
                     VERDICT_FINE);
}

TEST(refuses_a_realtime_kernel_before_6_12_even_without_user_stacks)
{
    assert_true(kernel_build_is_realtime("#1 SMP PREEMPT_RT Debian 6.1.176-1 (2026-07-02)"));
    assert_false(kernel_build_is_realtime("#1 SMP PREEMPT_DYNAMIC Debian 6.1.176-1"));
    assert_int_equal(JUDGE(facts.is_realtime = true).verdict, VERDICT_FINE);
    struct host_facts facts = good_host();
    facts.kernel = (struct kernel_version){6, 1, 176};
    facts.is_realtime = true;
    assert_finding(worst(&facts, &(struct host_request){.kernel_only = true}), VERDICT_REFUSED,
                   "PREEMPT_RT can freeze", "--force");
    assert_finding(worst(&facts, &(struct host_request){.force = true}), VERDICT_LOSS, "freeze",
                   "upgrade");
}

TEST(names_the_missing_privilege)
{
    assert_int_equal(JUDGE().verdict, VERDICT_FINE);
    assert_finding(JUDGE(facts.capabilities = 0), VERDICT_REFUSED, "CAP_BPF and CAP_PERFMON",
                   "sudo");
    assert_finding(JUDGE(facts.capabilities = BIT(CAP_BPF)), VERDICT_REFUSED, "or CAP_PERFMON",
                   "sudo");
    assert_finding(JUDGE(facts.capabilities = BIT(CAP_SYS_ADMIN)), VERDICT_LOSS, "other users",
                   "CAP_SYS_PTRACE");
    assert_finding(JUDGE(facts.capabilities &= ~BIT(CAP_SYSLOG)), VERDICT_LOSS, "kernel frames",
                   "CAP_SYSLOG");
    assert_finding(JUDGE(facts.in_user_namespace = true), VERDICT_REFUSED, "user namespace",
                   "host");
}

TEST(tells_the_causes_of_a_denial_apart)
{
    assert_finding(JUDGE(facts.bpf_error = -EPERM), VERDICT_REFUSED, "bpf failed", "SELinux");
    assert_finding(JUDGE(facts.bpf_error = -EPERM, facts.under_seccomp = true), VERDICT_REFUSED,
                   "seccomp", "allow bpf");
    assert_finding(JUDGE(facts.bpf_error = -ENOSYS), VERDICT_REFUSED, "lacks", "5.10");
    assert_finding(JUDGE(facts.bpf_error = -EINVAL, facts.kernel.major = 4), VERDICT_REFUSED,
                   "too old", "5.10");
    assert_finding(JUDGE(facts.bpf_error = -EPERM, facts.kernel = (struct kernel_version){5, 10, 0},
                         facts.memlock_limit = 65536),
                   VERDICT_REFUSED, "memlock limit of 64 KiB", "ulimit -Hl");
    assert_finding(JUDGE(facts.perf_error = -EACCES, facts.perf_paranoid = 4,
                         facts.capabilities &= ~BIT(CAP_SYS_ADMIN)),
                   VERDICT_REFUSED, "perf_event_paranoid is 4", "perf_event_paranoid=2");
}

TEST(accepts_an_old_version_whose_features_work)
{
    assert_int_equal(JUDGE(facts.kernel = (struct kernel_version){4, 18, 0}).verdict, VERDICT_FINE);
}

TEST(counts_descriptors_for_every_cpu)
{
    assert_finding(JUDGE(facts.online_cpus = 480), VERDICT_LOSS, "1024 open files", "ulimit -Hn");
    assert_finding(JUDGE(facts.online_cpus = 512), VERDICT_REFUSED, "too low", "ulimit -Hn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_upstream_version_behind_a_distributions),
        cmocka_unit_test(refuses_a_freezing_kernel_unless_told_otherwise),
        cmocka_unit_test(refuses_a_realtime_kernel_before_6_12_even_without_user_stacks),
        cmocka_unit_test(names_the_missing_privilege),
        cmocka_unit_test(tells_the_causes_of_a_denial_apart),
        cmocka_unit_test(accepts_an_old_version_whose_features_work),
        cmocka_unit_test(counts_descriptors_for_every_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * The few kernel types that the BPF programs read. CO-RE finds each field by name in the running
 * kernel's BTF, so neither their order nor the fields left out matter.
 */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef signed char __s8;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

enum {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_ARRAY = 2,
    BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
    BPF_MAP_TYPE_LRU_HASH = 9,
    BPF_MAP_TYPE_RINGBUF = 27,
    BPF_NOEXIST = 1,
    EEXIST = 17,
    BPF_F_MMAPABLE = 1 << 10,
    BPF_RB_NO_WAKEUP = 1,
    BPF_RB_FORCE_WAKEUP = 2,
    BPF_RB_AVAIL_DATA = 0,
    PF_EXITING = 0x00000004,
    PF_FORKNOEXEC = 0x00000040,
    PF_KTHREAD = 0x00200000,
    THREAD_SIZE = 16384,
};

#define BPF_F_CURRENT_CPU 0xffffffffULL

enum bpf_func_id {
    BPF_FUNC_task_pt_regs = 175,
};

#if defined(__TARGET_ARCH_x86)
#include "x86_64.h"
#else
#include "arm64.h"
#endif

/* The kernel rewrites reads of a program's context by offset, so these are not relocated. */
struct bpf_perf_event_data {
    struct saved_registers registers;
    __u64 sample_period;
};

struct bpf_raw_tracepoint_args {
    __u64 args[0];
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    unsigned long sp;
    int syscallno; /* arm64 */
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct kernfs_node {
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct cred {
    struct {
        __u32 val;
    } euid;
};

struct return_instance {
    unsigned long stack;
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    unsigned long vaddr;
    unsigned long xol_vaddr;
    struct return_instance *return_instances;
};

struct xol_area {
    unsigned long vaddr;
};

struct uprobes_state {
    struct xol_area *xol_area;
};

struct mm_struct {
    struct {
        void *ma_root;
    } mm_mt;
    struct {
        struct rb_node *rb_node;
    } mm_rb; /* in place of that, before Linux 6.1 */
    struct uprobes_state uprobes_state;
    unsigned long exec_vm;
    unsigned long arg_start;
    unsigned long arg_end;
    unsigned long start_code;
    unsigned long start_stack;
    unsigned long saved_auxv[24];
};

struct vm_struct {
    unsigned int nr_pages;
};

struct inode {
    unsigned short i_mode;
};

struct super_block {
    unsigned long s_magic;
};

struct dentry {
    struct dentry *d_parent;
    struct super_block *d_sb;
    struct {
        const unsigned char *name;
    } d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct fs_struct {
    struct path root;
    struct path pwd;
};

struct filename {
    const char *name;
};

struct nameidata {
    struct filename *name;
    int dfd;
};

struct file {
    struct inode *f_inode;
    struct path f_path;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct restart_block {
    struct {
        void *ufds;
        int nfds;
    } poll;
};

struct sched_entity {
    __u64 sum_exec_runtime;
    __u64 prev_sum_exec_runtime;
};

struct sigpending {
    struct {
        unsigned long sig[1];
    } signal;
};

struct task_struct {
    struct sched_entity se;
    struct restart_block restart_block;
    struct task_struct *real_parent;
    unsigned int __state;
    int on_cpu;
    int wake_cpu;
    unsigned int in_execve : 1;
    unsigned int in_iowait : 1;
    void *vfork_done;
    struct files_struct *files;
    struct fs_struct *fs;
    struct nameidata *nameidata;
    void *stack;
    struct vm_struct *stack_vm_area;
    unsigned int flags;
    struct mm_struct *mm;
    int pid;
    int tgid;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    __u64 start_time;
    __u64 self_exec_id;
    unsigned long nvcsw;
    unsigned long nivcsw;
    char comm[16];
    struct sigpending pending;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    const struct cred *real_cred;
    struct css_set *cgroups;
    struct uprobe_task *utask;
    struct thread_struct thread;
};

struct task_struct___before_5_14 {
    long state;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

/* Finds the state that Go's runtime keeps for the current thread. */
#pragma once

#include "bpf/core/arch.h"
#include "bpf/runtimes/go/switches.h"

/*
 * A process's first samples come before user space has read its binary. Until then the usual
 * places are tried, and what is found there counts only if it points back to the thread.
 */
#ifdef MACHINE_X86_64
#define GO_USUAL_TLS_OFFSET (-8)
#define GO_G_REGISTER(saved) ((saved).r14)
#else
#define GO_USUAL_TLS_OFFSET 16
#define GO_G_REGISTER(saved) ((saved).x[28])
#endif
#define GO_USUAL_LAYOUT ((struct go_layout){.m_goroutine = 184, .g_saved_link = 88})
#define GO_LAYOUT_BEFORE_1_25 ((struct go_layout){.m_goroutine = 192, .g_saved_link = 96})

/* 0 if it cannot be read. */
INLINE __u64 go_read(__u64 base, __s64 offset)
{
    __u64 word = 0;
    if (base)
        bpf_probe_read_user(&word, sizeof(word), (void *)(base + offset));
    return word;
}

/* 0 unless `g` is one of a thread's. */
INLINE __u64 go_m_of(struct go_scratch *go, __u64 g)
{
    __u64 m = go_read(g, GO_G_M);
    __u64 g0 = go_read(m, GO_M_G0);
    if (!g0 || go_read(g0, GO_G_M) != m)
        return 0;
    go->g0 = g0;
    return m;
}

INLINE int go_try_layout(struct go_scratch *go, __u64 m, struct go_layout layout)
{
    __u64 goroutine = go_read(m, layout.m_goroutine);
    if (go_read(goroutine, GO_G_M) != m)
        return 0;
    go->goroutine = goroutine;
    go->process.layout = layout;
    return 1;
}

/* Sets `g0` and `goroutine`, once in a sample. */
GLOBAL int go_find_thread(__u32 slot)
{
    struct walk *walk = walk_of(slot);
    if (!walk || walk->runtimes.go.has_searched)
        return 0;
    struct go_scratch *go = &walk->runtimes.go;
    go->has_searched = 1;
    int is_described = go->process.layout.m_goroutine;
    __s64 offset = is_described ? go->process.tls_offset : GO_USUAL_TLS_OFFSET;
    offset += go_read(go->process.tls_offset_address, 0);
    __u64 m = go_m_of(go, go_read(thread_pointer(walk->task), offset));
    /* On arm64 only programs with cgo fill the slot. */
    if (!m && (CALL_PUSHES == 0 || !is_described))
        m = go_m_of(go, GO_G_REGISTER(walk->saved));
    if (!m)
        return 0;
    if (is_described)
        go->goroutine = go_read(m, go->process.layout.m_goroutine);
    else if (!go_try_layout(go, m, GO_USUAL_LAYOUT))
        go_try_layout(go, m, GO_LAYOUT_BEFORE_1_25);
    return 0;
}

/* Fills in the position's `go`, unless that has been done. */
GLOBAL int go_read_thread(__u32 slot)
{
    go_find_thread(slot);
    struct walk *walk = walk_of(slot);
    if (!walk || !walk->runtimes.go.g0 || walk->at.runtimes.go.is_known)
        return 0;
    struct go_position *state = &walk->at.runtimes.go;
    __u64 goroutine = walk->runtimes.go.goroutine;
    __u64 g[GO_G_SAVED_PC / 8 + 1] = {};
    if (goroutine && bpf_probe_read_user(g, sizeof(g), (void *)goroutine) < 0)
        return 0;
    state->is_known = 1;
    state->system_sp = go_read(walk->runtimes.go.g0, GO_G_SAVED_SP);
    state->stack_low = g[GO_G_STACK_LOW / 8];
    state->stack_high = g[GO_G_STACK_HIGH / 8];
    state->saved_sp = g[GO_G_SAVED_SP / 8];
    state->saved_pc = g[GO_G_SAVED_PC / 8];
    if (!CALL_PUSHES)
        state->saved_link = go_read(goroutine, walk->runtimes.go.process.layout.g_saved_link);
    return 0;
}

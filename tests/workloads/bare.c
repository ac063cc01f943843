/* A program with no libc: tiny, quick to start, and buildable for 32 bits with no libraries. */
#ifndef ROUNDS
#define ROUNDS 500000
#endif

__attribute__((noinline)) static void work_00000(void)
{
    for (long round = 0; round < ROUNDS; round++)
        __asm__ volatile("" ::: "memory");
}

void _start(void)
{
    work_00000();
#ifdef __i386__
    __asm__ volatile("int $0x80" ::"a"(1), "b"(0));
#elif defined(__x86_64__)
    __asm__ volatile("syscall" ::"a"(60), "D"(0));
#else
    __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
#endif
}

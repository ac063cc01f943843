// As allocations.c, for C++'s operators, with exceptions thrown through them.
// usage: allocations ROUNDS
#include <cstdio>
#include <cstdlib>
#include <new>

#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define USE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")
#define ALL_ADDRESSES ((1ULL << 48) - (1 << 24))

struct Plain {
    char bytes[120];
};

struct alignas(128) Aligned {
    char bytes[256];
};

#define ALLOCATOR(name, allocate, release)   \
    extern "C" FRAME void name(bool is_kept) \
    {                                        \
        auto *block = allocate;              \
        USE(block);                          \
        if (!is_kept)                        \
            release block;                   \
    }

ALLOCATOR(by_new, new Plain, delete)
ALLOCATOR(by_array_new, new char[3000], delete[])
ALLOCATOR(by_aligned_new, new Aligned, delete)
ALLOCATOR(by_nothrow_new, new (std::nothrow) Plain, delete)

static void throw_instead()
{
    throw std::bad_alloc();
}

extern "C" FRAME bool in_vain()
{
    try {
        USE(new char[ALL_ADDRESSES]);
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
    std::set_new_handler(throw_instead);
    for (long round = 0; round < rounds; round++) {
        bool is_kept = round % 4 == 0;
        by_new(is_kept);
        by_array_new(is_kept);
        by_aligned_new(is_kept);
        by_nothrow_new(is_kept);
        if (round % 50 == 0 && !in_vain())
            return 1;
    }
    auto print = [rounds](const char *name, long size) {
        std::printf("%s %ld %ld %ld %ld\n", name, rounds, rounds * size, rounds / 4,
                    rounds / 4 * size);
    };
    print("by_new", sizeof(Plain));
    print("by_array_new", 3000);
    print("by_aligned_new", sizeof(Aligned));
    print("by_nothrow_new", sizeof(Plain));
}

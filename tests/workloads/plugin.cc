// With -DLIBRARY, a C++ function. Otherwise a program that opens that library once it is told to,
// and calls the function a thousand times once it is told again.
#include <cstdio>
#include <dlfcn.h>

#ifdef LIBRARY
namespace plugin
{
__attribute__((noipa)) int step(int number)
{
    return number + 1;
}
} // namespace plugin
#else
static bool is_told(const char *state)
{
    return std::puts(state) >= 0 && std::fflush(stdout) == 0 && std::getchar() >= 0;
}

int main(int, char **argv)
{
    void *library = is_told("ready") ? dlopen(argv[1], RTLD_NOW) : nullptr;
    if (!library || !is_told("opened"))
        return 1;
    auto step = reinterpret_cast<int (*)(int)>(dlsym(library, "_ZN6plugin4stepEi"));
    for (int number = 0; number < 1000;)
        number = step(number);
}
#endif

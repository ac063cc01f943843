// Two functions that are both called "scale". The first takes three times the CPU of the second.
#include <ctime>

static volatile double sink;

__attribute__((noipa)) void scale(long factor)
{
    for (int i = 0; i < 100000; i++)
        sink = sink + (double)factor;
}

__attribute__((noipa)) void scale(double factor)
{
    for (int i = 0; i < 100000; i++)
        sink = sink - factor;
}

int main()
{
    while (clock() < CLOCKS_PER_SEC * 3 / 10)
        scale(2L);
    while (clock() < CLOCKS_PER_SEC * 4 / 10)
        scale(2.0);
}

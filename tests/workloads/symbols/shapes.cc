// Functions whose names take work: templates, lambdas, and some that have no mangled name in DWARF.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define INLINED inline __attribute__((always_inline))

static volatile long sink;

namespace geometry
{
namespace
{
struct Hidden {
    static INLINED long twist(long value)
    {
        return value / (sink | 3);
    }
};
} // namespace

template <typename Number> struct Grid {
    INLINED Number cell(Number index) const
    {
        return Hidden::twist(index) + 1;
    }

    __attribute__((noinline)) Number sum(Number count) const
    {
        Number total = 0;
        auto add = [&](Number index) __attribute__((always_inline))
        {
            total += cell(index);
        };
        for (Number index = 0; index < count; index++)
            add(index);
        return total;
    }
};
} // namespace geometry

int main(int argc, char **argv)
{
    long count = argc > 1 ? std::atol(argv[1]) : 1;
    std::map<std::string, std::vector<long>> rows;
    for (long index = 0; index < 100; index++)
        rows[std::to_string(index % 7)].push_back(geometry::Grid<long>().sum(count));
    for (auto &row : rows)
        std::sort(row.second.begin(), row.second.end(), [](long a, long b) { return a > b; });
    return rows.empty();
}

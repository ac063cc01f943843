// Slow to compile and never run: a compiler's stacks are deep, varied and spread over much code.
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#ifndef COPIES
#define COPIES 4
#endif

template <int N> struct Item {
    std::variant<int, std::string, std::vector<double>> value;
    bool operator<(const Item &other) const
    {
        return value < other.value;
    }
};

template <int N> std::size_t exercise(const std::string &text)
{
    std::map<Item<N>, std::function<int(int)>> functions;
    std::unordered_map<std::string, std::vector<Item<N>>> groups;
    groups[text].push_back({text});
    std::stable_sort(groups[text].begin(), groups[text].end());
    functions[groups[text].front()] = [](int value) { return value + N; };
    if constexpr (N > 1)
        return functions.size() + exercise<N - 1>(text);
    return std::regex_match(text, std::regex(text));
}

std::size_t exercise_all(const std::string &text)
{
    return exercise<COPIES>(text);
}

// Waits and leaks through the standard library. The same as own_places.rs.
#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "work.h"

static std::mutex ledger;
static auto &kept = *new std::map<int, std::string>;

FRAME void holds(std::promise<void> *has_lock)
{
    std::lock_guard<std::mutex> guard(ledger);
    has_lock->set_value();
    std::this_thread::sleep_for(std::chrono::seconds(1));
}

FRAME void contends()
{
    std::lock_guard<std::mutex> guard(ledger);
}

FRAME void receives(std::future<void> answer)
{
    answer.get();
}

FRAME void leaks()
{
    for (int i = 0; i < 100; i++)
        kept[i] = std::string(100000, 'x');
}

int main()
{
    std::promise<void> has_lock, answer;
    std::thread holder(holds, &has_lock), receiver(receives, answer.get_future());
    has_lock.get_future().wait();
    contends();
    answer.set_value();
    holder.join();
    receiver.join();
    leaks();
    return 0;
}

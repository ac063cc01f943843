#include "capture/stacks/sleeper_memory.h"

enum {
    MOST_PAGES = 2 * MAX_USER_FRAMES,
    PAGES_READ_AHEAD = 4,
};

static bool fetch_page(struct snapshot *snapshot, uint64_t address)
{
    const struct sleeper_memory *memory = snapshot->fetch_context;
    struct raw_sample *sample = memory->sample;
    if (snapshot->pieces.count >= MOST_PAGES || snapshot->is_outdated)
        return false;
    uint8_t page[TARGET_PAGE_SIZE];
    address -= address % TARGET_PAGE_SIZE;
    bool is_read = memory->reader->read_page(memory->reader, sample->record->tid, address, page);
    snapshot->is_outdated = !sample->sleeper.is_still_asleep(&sample->sleeper);
    if (!is_read || snapshot->is_outdated)
        return false;
    vector_push(&snapshot->pieces,
                {address, {raw_sample_keep(sample, page, sizeof(page)), sizeof(page)}});
    return true;
}

void sleeper_memory_connect(struct sleeper_memory *memory)
{
    if (!memory->sample->sleeper.is_still_asleep)
        return;
    memory->sample->snapshot.fetch = fetch_page;
    memory->sample->snapshot.fetch_context = memory;
}

void sleeper_memory_read_ahead(struct sleeper_memory *memory)
{
    struct raw_sample *sample = memory->sample;
    if (!sample->snapshot.fetch)
        return;
    uint64_t address = sample->miss->position.registers[REGISTER_SP] & ~7ULL;
    uint64_t word;
    for (int i = 0; i < PAGES_READ_AHEAD && snapshot_read(&sample->snapshot, address, &word); i++)
        address += TARGET_PAGE_SIZE;
}

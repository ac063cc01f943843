#include "unwind/snapshot.h"

static bool read_present(struct snapshot *snapshot, uint64_t address, uint64_t *value)
{
    /* A walk moves up through the pieces, so the one after the last is the best guess. */
    for (size_t tried = 0; tried < snapshot->pieces.count; tried++) {
        size_t index = (snapshot->last_used + tried) % snapshot->pieces.count;
        const struct snapshot_piece *piece = &snapshot->pieces.items[index];
        struct span word = span_slice(piece->bytes, address - piece->address, sizeof(*value));
        if (word.data) {
            memcpy(value, word.data, sizeof(*value));
            snapshot->last_used = index;
            return true;
        }
    }
    return false;
}

bool snapshot_read(struct snapshot *snapshot, uint64_t address, uint64_t *value)
{
    if (read_present(snapshot, address, value) ||
        (snapshot->fetch && snapshot->fetch(snapshot, address) &&
         read_present(snapshot, address, value)))
        return true;
    snapshot->failed_address = address;
    return false;
}

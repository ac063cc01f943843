#include "runtimes/go/labels.h"

#include <sys/param.h>

struct label_reader {
    struct snapshot *memory;
    byte_vector *labels;
    unsigned label_count;
};

/* 0 if it cannot be read. */
static uint64_t word_at(const struct label_reader *reader, uint64_t base, uint64_t offset)
{
    uint64_t word;
    return base && snapshot_read(reader->memory, base + offset, &word) ? word : 0;
}

static bool append_string(struct label_reader *reader, uint64_t address, uint64_t limit)
{
    uint64_t data = word_at(reader, address, offsetof(struct go_string, data));
    uint64_t length = word_at(reader, address, offsetof(struct go_string, length));
    for (uint64_t i = 0; i < MIN(length, limit); i++) {
        uint64_t word;
        if (!snapshot_read(reader->memory, (data + i) & ~7ULL, &word))
            return false;
        uint8_t byte = word >> (data + i) % 8 * 8;
        if (!byte)
            break;
        vector_push(reader->labels, byte);
    }
    vector_push(reader->labels, '\0');
    return true;
}

static void append_label(struct label_reader *reader, uint64_t key, uint64_t value)
{
    size_t used = reader->labels->count;
    if (reader->label_count < GO_MAX_LABELS && append_string(reader, key, GO_MAX_LABEL_KEY) &&
        append_string(reader, value, GO_MAX_LABEL_VALUE))
        reader->label_count++;
    else
        reader->labels->count = used;
}

static void append_bucket(struct label_reader *reader, uint64_t bucket)
{
    uint64_t hashes = word_at(reader, bucket, offsetof(struct go_bucket, hashes));
    for (uint64_t at = bucket; hashes; hashes >>= 8, at += sizeof(struct go_string))
        if ((hashes & 0xff) >= GO_FIRST_LIVE_HASH)
            append_label(reader, at + offsetof(struct go_bucket, keys),
                         at + offsetof(struct go_bucket, values));
}

static void append_map(struct label_reader *reader, uint64_t address)
{
    uint64_t words[] = {0, word_at(reader, address, 8), word_at(reader, address, 16)};
    struct go_map map;
    memcpy(&map, words, sizeof(map));
    uint64_t count = map.buckets ? MIN(1ULL << (map.bucket_count_log & 31), GO_MAX_BUCKETS) : 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bucket = map.buckets + i * sizeof(struct go_bucket);
        for (int chained = 0; chained < GO_MAX_CHAINED_BUCKETS; chained++) {
            append_bucket(reader, bucket);
            bucket = word_at(reader, bucket, offsetof(struct go_bucket, overflow));
        }
    }
}

static void append_slice(struct label_reader *reader, uint64_t address)
{
    uint64_t key = word_at(reader, address, offsetof(struct go_string, data));
    uint64_t length = word_at(reader, address, offsetof(struct go_string, length));
    for (uint64_t i = 0; i < MIN(length, GO_MAX_LABELS); i++, key += 2 * sizeof(struct go_string))
        append_label(reader, key, key + sizeof(struct go_string));
}

void go_labels_read(struct snapshot *memory, enum go_label_format format, uint64_t set,
                    byte_vector *labels)
{
    struct label_reader reader = {memory, labels, 0};
    if (format == GO_LABELS_MAP)
        append_map(&reader, word_at(&reader, set, 0));
    else if (format == GO_LABELS_SLICE)
        append_slice(&reader, set);
}

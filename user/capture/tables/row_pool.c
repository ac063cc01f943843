#include "capture/tables/row_pool.h"

static void add_plain_rules(struct row_pool *pool)
{
    for (unsigned kind = 0; kind < RULE_OFFSETS; kind++)
        row_pool_add_rule(pool, &(struct rule){.kind = kind});
}

void row_pool_init(struct row_pool *pool, struct kernel_maps *maps)
{
    *pool = (struct row_pool){.maps = maps};
    add_plain_rules(pool);
}

void row_pool_deinit(struct row_pool *pool)
{
    interner_deinit(&pool->rules);
    table_deinit(&pool->present);
    vector_deinit(&pool->chunks);
}

uint32_t row_pool_add_rule(struct row_pool *pool, const struct rule *rule)
{
    uint32_t index;
    if (interner_find(&pool->rules, rule, sizeof(*rule), &index))
        return index;
    if (interner_count(&pool->rules) == pool->maps->sizes.rules) {
        pool->is_out_of_rules = true;
        return RULE_GENERAL;
    }
    index = interner_add(&pool->rules, rule, sizeof(*rule));
    pool->maps->rules[index] = *rule;
    return index;
}

static __u64 *word_at(const struct row_pool *pool, uint64_t position)
{
    return &pool->maps->row_pool[position % pool->maps->sizes.pool_words];
}

static void evict_oldest(struct row_pool *pool)
{
    struct pooled_chunk chunk = pool->chunks.items[0];
    vector_remove(&pool->chunks, 0, 1);
    table_remove(&pool->present, chunk.key);
    __atomic_store_n(word_at(pool, chunk.position), 0, __ATOMIC_SEQ_CST);
    kernel_maps_clear_chunk(pool->maps, chunk.key);
    pool->evictions++;
}

void row_pool_clear(struct row_pool *pool)
{
    while (pool->chunks.count)
        evict_oldest(pool);
    interner_deinit(&pool->rules);
    pool->is_out_of_rules = false;
    add_plain_rules(pool);
}

static uint64_t make_room(struct row_pool *pool, uint64_t words)
{
    const struct sizes *sizes = &pool->maps->sizes;
    uint64_t before_wrap = sizes->pool_words - pool->next_position % sizes->pool_words;
    if (words > before_wrap)
        pool->next_position += before_wrap;
    pool->next_position += words;
    /* Evicting ahead of need lets a walk that is reading a chunk end long before it is reused. */
    uint64_t span = sizes->pool_words - sizes->pool_words / 16;
    while (pool->chunks.count && (pool->chunks.count == sizes->chunks ||
                                  pool->next_position - pool->chunks.items[0].position > span))
        evict_oldest(pool);
    return pool->next_position - words;
}

/* From the chunk's numbers for its rules to the pool's. Returns how many rows to keep. */
static size_t renumber_rules(struct row_pool *pool, struct chunk_rows *chunk)
{
    AUTO_FREE uint32_t *indexes = must_calloc(chunk->rules.count, sizeof(*indexes));
    for (size_t i = 0; i < chunk->rules.count; i++) {
        const struct rule *rule = &chunk->rules.items[i];
        indexes[i] = rule->kind < RULE_OFFSETS ? rule->kind : row_pool_add_rule(pool, rule);
    }
    vector_for_each(row, &chunk->rows)
        *row = ROW(ROW_OFFSET(*row), indexes[ROW_RULE(*row)]);
    if (chunk->rows.count <= pool->maps->sizes.pool_words)
        return chunk->rows.count;
    chunk->rows.items[0] = ROW(0, RULE_GENERAL);
    return 1;
}

void row_pool_put(struct row_pool *pool, uint64_t key, struct chunk_rows *chunk)
{
    if (table_find(&pool->present, key))
        return;
    size_t count = renumber_rules(pool, chunk);
    uint64_t position = make_room(pool, 1 + (count + 1) / 2);
    __u64 *first = word_at(pool, position);
    memcpy(first + 1, chunk->rows.items, count * sizeof(*chunk->rows.items));
    PUBLISH(*first, key);
    uint64_t first_word = first - pool->maps->row_pool;
    kernel_maps_set_chunk(pool->maps, key, (struct chunk){first_word, count});
    vector_push(&pool->chunks, {key, position});
    table_insert(&pool->present, key)->value = first_word << 32 | count;
    pool->fills++;
}

static bool is_row_of(const uint32_t *rows, size_t count, size_t index, uint64_t offset)
{
    return index < count && ROW_OFFSET(rows[index]) <= offset &&
           (index + 1 == count || offset < ROW_OFFSET(rows[index + 1]));
}

static size_t search_rows(const uint32_t *rows, size_t count, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(ROW_OFFSET(rows[middle]) <= offset ? &low : &high) = middle;
    }
    return low;
}

bool row_pool_find(struct row_pool *pool, uint64_t file, uint64_t address, struct rule *rule)
{
    const struct table_entry *entry = table_find(&pool->present, CHUNK_KEY(file, address));
    if (!entry)
        return false;
    const uint32_t *rows = (const uint32_t *)(pool->maps->row_pool + (entry->value >> 32) + 1);
    size_t count = (uint32_t)entry->value;
    uint16_t *last = &pool->last_rows[mix(file, address) % ARRAY_COUNT(pool->last_rows)];
    if (!is_row_of(rows, count, *last, address % CHUNK_SIZE))
        *last = search_rows(rows, count, address % CHUNK_SIZE);
    *rule = pool->maps->rules[ROW_RULE(rows[*last])];
    return true;
}

#include "capture/tables/row_pool.h"

static void add_plain_rules(struct row_pool *pool)
{
    for (unsigned kind = 0; kind < RULE_OFFSETS; kind++)
        row_pool_add_rule(pool, &(struct rule){.kind = kind});
}

void row_pool_init(struct row_pool *pool, struct sampler *sampler)
{
    *pool = (struct row_pool){.sampler = sampler};
    add_plain_rules(pool);
}

void row_pool_deinit(struct row_pool *pool)
{
    interner_deinit(&pool->rules);
    table_deinit(&pool->present);
    vector_deinit(&pool->chunks);
    vector_deinit(&pool->rows);
}

uint32_t row_pool_add_rule(struct row_pool *pool, const struct rule *rule)
{
    uint32_t index;
    if (interner_find(&pool->rules, rule, sizeof(*rule), &index))
        return index;
    if (interner_count(&pool->rules) == pool->sampler->sizes.rules) {
        pool->is_out_of_rules = true;
        return RULE_GENERAL;
    }
    index = interner_add(&pool->rules, rule, sizeof(*rule));
    pool->sampler->rules[index] = *rule;
    return index;
}

static __u64 *word_at(const struct row_pool *pool, uint64_t position)
{
    return &pool->sampler->row_pool[position % pool->sampler->sizes.pool_words];
}

static void evict_oldest(struct row_pool *pool)
{
    struct pooled_chunk chunk = pool->chunks.items[0];
    vector_remove(&pool->chunks, 0, 1);
    table_remove(&pool->present, chunk.key);
    __atomic_store_n(word_at(pool, chunk.position), 0, __ATOMIC_SEQ_CST);
    sampler_clear_chunk(pool->sampler, chunk.key);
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
    const struct sizes *sizes = &pool->sampler->sizes;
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

static void add_row(uint64_t start, uint64_t end, const struct rule *rule, void *context)
{
    (void)end;
    struct row_pool *pool = context;
    uint32_t index = rule->kind < RULE_OFFSETS ? rule->kind : row_pool_add_rule(pool, rule);
    if (!pool->rows.count || ROW_RULE(pool->rows.items[pool->rows.count - 1]) != index)
        vector_push(&pool->rows, ROW(start % CHUNK_SIZE, index));
}

void row_pool_fill(struct row_pool *pool, const struct code_file *file, uint64_t address)
{
    uint64_t key = CHUNK_KEY(file->identity, address);
    if (table_find(&pool->present, key))
        return;
    uint64_t start = address - address % CHUNK_SIZE;
    pool->rows.count = 0;
    unwind_file_visit(file->unwind, start, start + CHUNK_SIZE, add_row, pool);
    if (!binary_is_intact(file->unwind->binary))
        return;
    if (!pool->rows.count || pool->rows.count > pool->sampler->sizes.pool_words) {
        pool->rows.count = 0;
        vector_push(&pool->rows, ROW(0, RULE_GENERAL));
    }

    uint64_t position = make_room(pool, 1 + (pool->rows.count + 1) / 2);
    __u64 *first = word_at(pool, position);
    memcpy(first + 1, pool->rows.items, pool->rows.count * sizeof(*pool->rows.items));
    PUBLISH(*first, key);
    if (sampler_set_chunk(pool->sampler, key,
                          (struct chunk){first - pool->sampler->row_pool, pool->rows.count}) < 0)
        return;
    vector_push(&pool->chunks, {key, position});
    table_insert(&pool->present, key);
    pool->fills++;
}

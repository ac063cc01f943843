#include "symbols/elf/symbol_order.h"

#include <sys/param.h>

enum {
    MILESTONE_DISTANCE = 8,
    /* Keeps a look-up short where a hostile file lets millions of symbols overlap. */
    MOST_SYMBOLS_PASSED = 16384,
};

void symbol_order_init(struct symbol_order *order, const struct elf_symbol_table *tables,
                       struct range_index *ranges)
{
    *order = (struct symbol_order){.tables = tables};
    size_t count = range_index_count_up_to(ranges, UINT64_MAX);
    vector_reserve(&order->symbols, count);
    vector_reserve(&order->milestones, count / MILESTONE_DISTANCE + 1);
    uint64_t furthest = 0;
    vector_for_each(range, &ranges->ranges) {
        if (order->symbols.count % MILESTONE_DISTANCE == 0)
            vector_push(&order->milestones, {range->start});
        vector_push(&order->symbols, {range->value, furthest > range->start});
        furthest = MAX(furthest, range->start + range->size);
    }
    range_index_deinit(ranges);
}

void symbol_order_deinit(struct symbol_order *order)
{
    vector_deinit(&order->symbols);
    vector_deinit(&order->milestones);
}

size_t symbol_order_memory(const struct symbol_order *order)
{
    return order->symbols.count * sizeof(*order->symbols.items) +
           order->milestones.count * sizeof(*order->milestones.items);
}

struct elf_symbol symbol_order_get(const struct symbol_order *order, size_t rank)
{
    uint32_t number = order->symbols.items[rank].number;
    return elf_symbol_table_get(&order->tables[SYMBOL_TABLE(number)], SYMBOL_INDEX(number));
}

struct elf_symbol symbol_order_peek(const struct symbol_order *order, size_t rank)
{
    uint32_t number = order->symbols.items[rank].number;
    return elf_symbol_table_peek(&order->tables[SYMBOL_TABLE(number)], SYMBOL_INDEX(number),
                                 &(uint32_t){0});
}

size_t symbol_order_count_up_to(const struct symbol_order *order, uint64_t address)
{
    size_t passed = vector_count_up_to(&order->milestones, address, address);
    if (!passed)
        return 0;
    return SEARCH_FIRST_NOT(rank, (passed - 1) * MILESTONE_DISTANCE + 1,
                            MIN(passed * MILESTONE_DISTANCE, order->symbols.count),
                            symbol_order_peek(order, rank).address <= address);
}

bool symbol_order_next_covering(const struct symbol_order *order, uint64_t address, size_t *rank)
{
    bool may_be_more = *rank == SIZE_MAX || order->symbols.items[*rank].is_overlapped;
    if (*rank == SIZE_MAX)
        *rank = symbol_order_count_up_to(order, address);
    for (size_t passed = 0; may_be_more && *rank && passed < MOST_SYMBOLS_PASSED; passed++) {
        struct elf_symbol symbol = symbol_order_peek(order, --*rank);
        if (address - symbol.address < MAX(symbol.size, 1))
            return true;
        may_be_more = order->symbols.items[*rank].is_overlapped;
    }
    return false;
}

#include "unit.h"

#include <elf.h>

#include "symbols/elf/symbol_order.h"

enum {
    TABLES = 2,
    SYMBOLS_IN_A_TABLE = 150,
    ADDRESSES = 3000,
};

static void check_against_a_scan(const struct symbol_order *order,
                                 Elf64_Sym entries[TABLES][SYMBOLS_IN_A_TABLE], uint64_t address)
{
    size_t started = 0;
    size_t covering = 0;
    for (size_t i = 0; i < (size_t)TABLES * SYMBOLS_IN_A_TABLE; i++) {
        const Elf64_Sym *entry = &entries[i % TABLES][i / TABLES];
        started += entry->st_value <= address;
        covering += address - entry->st_value < entry->st_size;
    }
    assert_int_equal(symbol_order_count_up_to(order, address), started);
    uint64_t last_start = UINT64_MAX;
    uint32_t last_number = 0;
    symbol_order_for_each_covering(rank, order, address) {
        uint32_t number = order->symbols.items[rank].number;
        const Elf64_Sym *entry = &entries[SYMBOL_TABLE(number)][SYMBOL_INDEX(number)];
        assert_true(address - entry->st_value < entry->st_size);
        assert_true(entry->st_value == last_start ? number > last_number
                                                  : entry->st_value < last_start);
        last_start = entry->st_value;
        last_number = number;
        covering--;
    }
    assert_int_equal(covering, 0);
}

TEST(symbols_are_found_however_they_nest_and_repeat)
{
    static const uint64_t longest_sizes[] = {1, 8, 60, ADDRESSES};
    static Elf64_Sym entries[TABLES][SYMBOLS_IN_A_TABLE];
    const struct binary binary = {.is_64_bit = true};
    uint64_t seed = 1;
    for (size_t round = 0; round < ARRAY_COUNT(longest_sizes); round++) {
        struct elf_symbol_table tables[TABLES];
        struct range_index ranges = {0};
        for (size_t table = 0; table < TABLES; table++) {
            tables[table] = (struct elf_symbol_table){
                &binary, .entries = {(const uint8_t *)entries[table], sizeof(entries[table])}};
            for (size_t i = 0; i < SYMBOLS_IN_A_TABLE; i++) {
                uint64_t start = 8 + next_random(&seed) % (ADDRESSES / 8) * 8;
                uint64_t size = 1 + next_random(&seed) % longest_sizes[round];
                entries[table][i] = (Elf64_Sym){.st_value = start, .st_size = size};
                range_index_add(&ranges, start, start + size, SYMBOL_NUMBER(table, i));
            }
        }
        CLEANUP(symbol_order_deinit) struct symbol_order order;
        symbol_order_init(&order, tables, &ranges);
        for (uint64_t address = 0; address < 2ULL * ADDRESSES; address++)
            check_against_a_scan(&order, entries, address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_found_however_they_nest_and_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The selection of the kernel's types, with libbpf's reading of the whole as the oracle. */
#include "base/file.h"
#include "capture/kernel/kernel_types.h"
#include "host/facts.h"
#include "unit.h"

static struct btf *naming(const char *name)
{
    struct btf *own = btf__new_empty();
    assert_true(btf__add_struct(own, name, 0) > 0);
    return own;
}

static void assert_alike(const struct btf *all, uint32_t id, const struct btf *few, uint32_t new_id)
{
    const struct btf_type *type = btf__type_by_id(all, btf__resolve_type(all, id));
    const struct btf_type *copy = btf__type_by_id(few, btf__resolve_type(few, new_id));
    assert_int_equal(type->info, copy->info);
    assert_string_equal(btf__name_by_offset(all, type->name_off),
                        btf__name_by_offset(few, copy->name_off));
    assert_int_equal(btf__resolve_size(all, id), btf__resolve_size(few, new_id));
    for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = btf_members(type) + i;
        const struct btf_member *copied = btf_members(copy) + i;
        assert_int_equal(member->offset, copied->offset);
        assert_string_equal(btf__name_by_offset(all, member->name_off),
                            btf__name_by_offset(few, copied->name_off));
        assert_alike(all, member->type, few, copied->type);
    }
}

TEST(a_struct_keeps_its_layout_and_little_else_is_kept)
{
    AUTO_VECTOR byte_vector file = {0};
    assert_int_equal(file_read_path(KERNEL_BTF_PATH, 1 << 28, &file), 0);
    struct btf *own = naming("task_struct___older");
    AUTO_VECTOR byte_vector selected = {0};
    assert_true(kernel_types_select((struct span){file.items, file.count}, own, &selected));

    struct btf *all = btf__new(file.items, file.count);
    struct btf *few = btf__new(selected.items, selected.count);
    assert_true(all && few);
    assert_alike(all, btf__find_by_name_kind(all, "task_struct", BTF_KIND_STRUCT), few,
                 btf__find_by_name_kind(few, "task_struct", BTF_KIND_STRUCT));
    assert_true(btf__find_by_name(few, "inode") < 0);
    btf__free(all);
    btf__free(few);
    btf__free(own);
}

TEST(damage_is_refused_or_harmless)
{
    struct btf *own = naming("outer");
    struct btf *source = btf__new_empty();
    int number = btf__add_int(source, "long", 8, BTF_INT_SIGNED);
    int array = btf__add_array(source, number, number, 2);
    btf__add_struct(source, "outer", 16);
    btf__add_field(source, "numbers", array, 0, 0);
    uint32_t size;
    const uint8_t *intact = btf__raw_data(source, &size);
    AUTO_VECTOR byte_vector selected = {0};
    assert_true(kernel_types_select((struct span){intact, size}, own, &selected));
    assert_false(kernel_types_select((struct span){intact, size - 1}, own, &selected));
    for (uint32_t bit = 0; bit < 8 * size; bit++) {
        AUTO_FREE uint8_t *damaged = memcpy(must_calloc(1, size), intact, size);
        damaged[bit / 8] ^= 1 << bit % 8;
        kernel_types_select((struct span){damaged, size}, own, &selected);
    }
    btf__free(source);
    btf__free(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_struct_keeps_its_layout_and_little_else_is_kept),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

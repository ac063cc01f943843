#include "unit.h"

#include "base/vector.h"
#include "runtimes/native_library.h"

TEST(the_standard_libraries_are_known_in_both_of_rusts_manglings)
{
    static const char *const names[] = {
        "std::mutex::lock",
        "__gthread_mutex_lock",
        "core::ptr::drop_in_place::<shop::Order>",
        "alloc::raw_vec::RawVec<T,A>::grow_one",
        "<std::sync::poison::mutex::Mutex<shop::Order>>::lock",
        "<std::io::Lines<B> as core::iter::traits::iterator::Iterator>::next",
        "<alloc::vec::Vec<<shop::Cart as shop::Sum>::Item>>::push",
        "<&dyn core::ops::function::Fn<(), Output = i32> as core::ops::function::FnOnce<()>>::call",
        "<fn() -> u8 as core::ops::function::FnOnce<()>>::call_once",
        "<[u8]>::repeat",
        "<core::net::ip_addr::Ipv4Addr as core::fmt::Display>::fmt",
        "alloc::sync::Arc<T>::new",
        "core::sync::atomic::atomic_load",
        "<str>::repeat",
        "<hashbrown::raw::RawTableInner>::resize",
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (!is_cxx_or_rust_library_function(names[i]))
            fail_msg("%s", names[i]);
}

TEST(what_a_program_may_have_written_is_its_own)
{
    static const char *const names[] = {
        "<shop::Order as core::ops::drop::Drop>::drop",
        "<&mut shop::Order as core::fmt::Debug>::fmt",
        "<alloc::vec::Vec<u8> as shop::Encode>::encode",
        "<T as shop::Encode>::encode",
        "<shop::Cart<std::fs::File>>::save",
        "core::Engine::load",
        "core::load",
        "core::net::Socket::read",
        "core::sync::Barrier::wait",
        "alloc::arena::grow",
        "pthread_pool_run",
        "parking_lot_enter",
        "sem_wait_for_all",
        "<module>",
        "<",
        "<<std::a>",
        "",
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (is_cxx_or_rust_library_function(names[i]) || is_c_library_function(names[i]))
            fail_msg("%s", names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_standard_libraries_are_known_in_both_of_rusts_manglings),
        cmocka_unit_test(what_a_program_may_have_written_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

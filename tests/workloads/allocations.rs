//! As allocations.c, for Rust's allocator.
//! usage: allocations ROUNDS

#[repr(align(256))]
struct Aligned([u8; 512]);

fn keep_or_drop<T>(value: T, is_kept: bool) {
    // A volatile read makes the compiler allocate it.
    let value = std::mem::ManuallyDrop::new(value);
    let copy = unsafe { std::ptr::read_volatile(&*value) };
    if is_kept {
        std::mem::forget(copy);
    }
}

#[no_mangle]
#[inline(never)]
fn by_box(is_kept: bool) {
    keep_or_drop(Box::new([1u8; 120]), is_kept);
}

#[no_mangle]
#[inline(never)]
fn by_zeroed_vector(is_kept: bool) {
    keep_or_drop(vec![0u8; 3000], is_kept);
}

#[no_mangle]
#[inline(never)]
fn by_aligned_box(is_kept: bool) {
    let block = Box::new(Aligned([1; 512]));
    assert!(block.0[0] == 1);
    keep_or_drop(block, is_kept);
}

fn main() {
    let rounds: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    for round in 0..rounds {
        by_box(round % 4 == 0);
        by_zeroed_vector(round % 4 == 0);
        by_aligned_box(round % 4 == 0);
    }
    let kept = rounds / 4;
    for (name, size) in [("by_box", 120), ("by_zeroed_vector", 3000), ("by_aligned_box", 512)] {
        println!("{} {} {} {} {}", name, rounds, rounds * size, kept, kept * size);
    }
}

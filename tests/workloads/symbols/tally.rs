//! Generic and inlined Rust functions, for their names.
use std::collections::BTreeMap;

mod ledger {
    pub struct Tally<T>(pub T);

    impl<T: Copy + Into<u64>> Tally<T> {
        #[inline(always)]
        fn step(&self, value: u64) -> u64 {
            value.wrapping_mul(value) / (self.0.into() | 1) + 7
        }

        #[inline(never)]
        pub fn run(&self, rounds: u64) -> u64 {
            (0..rounds).fold(1, |value, _| self.step(value))
        }
    }
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let mut totals = BTreeMap::new();
    for index in 0..10u32 {
        totals.insert(index.to_string(), ledger::Tally(index).run(rounds));
    }
    println!("{:?}", totals);
}

//! Waits and leaks through the standard library. The same as own_places.cc.
use std::collections::HashMap;
use std::sync::mpsc::{channel, Receiver, Sender};
use std::sync::Mutex;
use std::{thread, time::Duration};

#[inline(never)]
fn holds(ledger: &Mutex<u64>, has_lock: Sender<()>) {
    let mut guard = ledger.lock().unwrap();
    has_lock.send(()).unwrap();
    thread::sleep(Duration::from_secs(1));
    *guard += 1;
}

#[inline(never)]
fn contends(ledger: &Mutex<u64>) {
    *ledger.lock().unwrap() += 1;
}

#[inline(never)]
fn receives(answer: Receiver<()>) {
    answer.recv().unwrap();
}

#[inline(never)]
fn leaks(kept: &mut HashMap<u32, String>) {
    for i in 0..100 {
        kept.insert(i, "x".repeat(100000));
    }
}

fn main() {
    let ledger = Mutex::new(0);
    let (has_lock, when_locked) = channel();
    let (answer, when_answered) = channel();
    thread::scope(|scope| {
        scope.spawn(|| holds(&ledger, has_lock));
        scope.spawn(|| receives(when_answered));
        when_locked.recv().unwrap();
        contends(&ledger);
        answer.send(()).unwrap();
    });
    leaks(Box::leak(Box::default()));
}

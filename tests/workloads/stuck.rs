//! Three threads that are stuck on locks, and one that only waits for work.
use std::sync::{mpsc::channel, Mutex, RwLock};
use std::thread::Builder;

static LEDGER: Mutex<()> = Mutex::new(());
static INDEX: RwLock<()> = RwLock::new(());

fn start(name: &str, work: impl FnOnce() + Send + 'static) {
    Builder::new().name(name.into()).spawn(work).unwrap();
}

fn main() {
    let _held = (LEDGER.lock(), INDEX.write());
    let (_jobs, queue) = channel::<()>();
    start("stuck-1", || drop(LEDGER.lock()));
    start("stuck-2", || drop(INDEX.read()));
    start("stuck-3", || drop(INDEX.write()));
    start("idle", move || queue.iter().for_each(drop));
    std::thread::sleep(std::time::Duration::from_millis(100));
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

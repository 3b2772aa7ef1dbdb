//! Spreads work on many sessions over a few threads.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

const MOST_WORKERS: usize = 4;
/// Results gather for this long. With short sessions, waking the caller for each one slows the workers.
const GATHERING: Duration = Duration::from_millis(1);
const MOST_WAITING: usize = 64;

/// Runs `work` on each item, and gives `take` the results as they come, until it breaks.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&T, R) -> ControlFlow<()>,
) {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS).min(items.len());
    let next = AtomicUsize::new(0);
    let (sender, results) = mpsc::sync_channel(MOST_WAITING);
    std::thread::scope(|scope| {
        for _ in 0..workers {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if sender.send((item, work(item))).is_err() {
                        return;
                    }
                }
            });
        }
        drop(sender);
        // The workers stop when this is dropped, which must come before the scope waits for them.
        let results = results;
        while let Ok(first) = results.recv() {
            for (item, result) in [first].into_iter().chain(results.try_iter()) {
                if take(item, result).is_break() {
                    return;
                }
            }
            std::thread::sleep(GATHERING);
        }
    });
}

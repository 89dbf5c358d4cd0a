use std::iter;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crossbeam_channel::{bounded, unbounded};
use rayon::prelude::*;

use super::*;

fn pool(threads: usize) -> Pool {
    Pool::new(NonZero::new(threads).unwrap()).unwrap()
}

#[test]
fn tasks_start_in_order_of_priority() {
    let (pool, (sender, order)) = (pool(1), unbounded());
    // The only thread is taken while they are queued.
    pool.spawn(Priority::Batch, move || {
        for (priority, name) in
            [(Priority::Batch, "batch"), (Priority::Piece, "piece"), (Priority::Stream, "stream")]
        {
            let sender = sender.clone();
            Pool::current().spawn(priority, move || sender.send(name).unwrap());
        }
    });
    assert_eq!(Vec::from_iter(order), ["stream", "piece", "batch"]);
}

#[test]
fn a_lone_thread_runs_the_piece_that_it_waits_for_and_outlives_its_panic() {
    pool(1).install(|| {
        for outcome in [None, Some(7)] {
            let (sender, result) = bounded(1);
            Pool::current().spawn(Priority::Piece, move || sender.send(outcome.unwrap()).unwrap());
            assert_eq!(wait(&result), outcome);
        }
    });
}

#[test]
fn a_writer_gets_its_piece_while_the_whole_pool_is_asleep() {
    let (pool, (wake, pipe), (sender, result)) = (pool(1), bounded(0), bounded(1));
    pool.spawn(Priority::Batch, move || pipe.iter().for_each(|()| {}));
    // Once this is taken, the only thread is in that task.
    wake.send(()).unwrap();
    pool.spawn(Priority::Piece, move || sender.send(7).unwrap());
    assert_eq!(pool.wait(&result), Some(7));
}

#[test]
fn loops_stay_on_the_pool_that_was_entered() {
    let pool = pool(3);
    let is_on_pool = |_| pool.owns_this_thread() && count() == 3;
    assert!(pool.enter(|| install(|| (0..1000).into_par_iter().all(is_on_pool))));
    assert!(Pool::entered().is_none());
}

#[test]
fn items_come_in_order_through_a_chain_and_few_are_made_ahead() {
    for threads in [1, 2, 5] {
        let (pool, made) = (pool(threads), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&made);
        let numbers = iter::repeat_with(move || counter.fetch_add(1, SeqCst)).take(5000);
        let (sender, result) = bounded(1);
        pool.spawn(Priority::Batch, move || {
            let chain = Ahead::new(Ahead::new(numbers, 2), 3).enumerate();
            // Five are ready, and one is the consumer's.
            let is_right = |&(index, number): &(usize, usize)| {
                number == index && made.load(SeqCst) <= index + 6
            };
            sender.send(chain.filter(is_right).count()).unwrap();
        });
        assert_eq!(result.recv(), Ok(5000));
    }
}

#[test]
fn a_free_thread_makes_items_that_nobody_has_asked_for() {
    let (sender, made) = unbounded();
    let ahead = Ahead::new((0..9).inspect(move |&number| _ = sender.send(number)), 3);
    let pool = pool(2);
    pool.enter(|| ahead.refill());
    assert_eq!(Vec::from_iter(made.iter().take(3)), [0, 1, 2]);
}

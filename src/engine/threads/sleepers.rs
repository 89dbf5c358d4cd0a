//! Threads outside the pool, for steps that mostly sleep on a GPU or a pipe.

use std::panic::resume_unwind;
use std::thread;

use anyhow::{Context, Result};

use super::pool::Pool;
use crate::error::NO_THREAD;

/// Calls `body` with each item: with the last on this thread, and with the others on threads of their
/// own. The tasks that they spawn go to this thread's pool.
pub fn side_by_side<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    body: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let (mut items, pool, body) = (Vec::from_iter(items), &Pool::current(), &body);
    let last = items.pop();
    thread::scope(|scope| {
        let start = |item| thread::Builder::new().spawn_scoped(scope, || pool.enter(|| body(item)));
        let threads =
            items.into_iter().map(start).collect::<Result<Vec<_>, _>>().context(NO_THREAD)?;
        let own = last.map(body);
        let others =
            threads.into_iter().map(|own| own.join().unwrap_or_else(|panic| resume_unwind(panic)));
        others.chain(own).collect()
    })
}

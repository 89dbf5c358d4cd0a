//! Whether the GPU would shorten a run.

use std::num::NonZero;
use std::time::Duration;

/// Starting CUDA takes this long, while all workers but one go on.
const START_SECONDS: f64 = 0.3;
/// What starting it takes from the workers, and ending it adds to the run.
const COST_SECONDS: f64 = 0.2;
/// A large upload keeps all threads busy, after pinning and allocating for it.
const LARGE_UPLOAD_BYTES: u64 = 64 << 20;
const UPLOAD_SETUP_SECONDS: f64 = 0.1;
const UPLOAD_BYTES_PER_SECOND: f64 = 15e9;
/// What a thread loses by reading into pinned memory.
const PINNED_SECONDS_PER_BYTE: f64 = 0.2e-9;

/// How much of a batch's time in the CPU stage the GPU could have saved.
pub(super) fn saving(stage_time: Duration, pinned_bytes: usize) -> Duration {
    stage_time
        .saturating_sub(Duration::from_secs_f64(pinned_bytes as f64 * PINNED_SECONDS_PER_BYTE))
}

/// What is left of a run, if it stays on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Outlook {
    pub seconds: f64,
    /// The part of those that the GPU can save: a worker's time in the CPU stage, less any pinned reading.
    pub stage_seconds: f64,
}

impl Outlook {
    /// For work that is all in the stage.
    pub fn of_stage(core_seconds: f64, threads: NonZero<usize>) -> Self {
        let seconds = core_seconds / threads.get() as f64;
        Self { seconds, stage_seconds: seconds }
    }

    pub fn favours_gpu(self, upload_bytes: u64) -> bool {
        let upload = match upload_bytes >= LARGE_UPLOAD_BYTES {
            true => UPLOAD_SETUP_SECONDS + upload_bytes as f64 / UPLOAD_BYTES_PER_SECOND,
            false => 0.0,
        };
        let share_on_gpu = (1.0 - (START_SECONDS + upload) / self.seconds).max(0.0);
        self.stage_seconds * share_on_gpu > COST_SECONDS + upload
    }
}

/// Predicts the rest of a run from the batches computed so far.
pub(super) struct Forecast {
    total: Option<u64>,
    threads: f64,
    done: u64,
    timed_work: u64,
    stage_seconds: f64,
    /// When the last untimed batch ended, and the work that was done by then.
    steady_since: (Duration, u64),
}

impl Forecast {
    /// Less than this is too easily a batch that lost its core for a moment.
    const ENOUGH_SECONDS_PER_THREAD: f64 = 0.02;

    pub fn new(total: Option<u64>, threads: NonZero<usize>) -> Self {
        Self {
            total,
            threads: threads.get() as f64,
            done: 0,
            timed_work: 0,
            stage_seconds: 0.0,
            steady_since: Default::default(),
        }
    }

    /// Adds a batch that has ended `now`, with its [`saving`] if that was typical.
    pub fn add(&mut self, work: u64, stage_time: Option<Duration>, now: Duration) -> Outlook {
        self.done += work;
        match stage_time {
            Some(time) => {
                self.timed_work += work;
                self.stage_seconds += time.as_secs_f64();
            }
            None => self.steady_since = (now, self.done),
        }
        if self.stage_seconds < Self::ENOUGH_SECONDS_PER_THREAD * self.threads {
            return Outlook::default();
        }
        // A stream of unknown length is taken to be half over.
        let left = self.total.map_or(self.done, |total| total.saturating_sub(self.done)) as f64;
        let stage_seconds =
            self.stage_seconds / self.threads * left / self.timed_work.max(1) as f64;
        let (since, done_before) = self.steady_since;
        let seconds = now.saturating_sub(since).as_secs_f64() * left
            / (self.done - done_before).max(1) as f64;
        Outlook { seconds: seconds.max(stage_seconds), stage_seconds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typical_batches_are_scaled_to_the_work_left() {
        let (second, quarter) = (Duration::from_secs(1), Some(Duration::from_millis(250)));
        for (total, seconds, stage_seconds) in [(Some(100), 8.0, 2.0), (None, 2.0, 0.5)] {
            let mut forecast = Forecast::new(total, NonZero::<usize>::MIN);
            assert_eq!(forecast.add(10, None, 5 * second), Outlook::default());
            assert_eq!(forecast.add(10, quarter, 6 * second), Outlook { seconds, stage_seconds });
        }
    }

    #[test]
    fn a_stage_saves_nothing_if_pinned_memory_costs_as_much() {
        let millis = |bytes| saving(Duration::from_millis(3), bytes).as_secs_f64() * 1e3;
        assert_eq!([0, 5_000_000, 20_000_000].map(|bytes| millis(bytes).round()), [3.0, 2.0, 0.0]);
    }

    #[test]
    fn the_gpu_is_wanted_if_it_is_ready_in_time_to_save_what_it_costs() {
        let favours =
            |seconds, stage_seconds, upload| Outlook { seconds, stage_seconds }.favours_gpu(upload);
        assert!(!favours(0.0, 0.0, 0) && !favours(0.4, 0.4, 0) && favours(0.6, 0.6, 0));
        assert!(!favours(0.6, 0.3, 0) && favours(4.0, 0.3, 0), "a long run hides the start");
        assert!(!favours(2.0, 2.0, 19_000_000_000));
        assert!(favours(f64::INFINITY, f64::INFINITY, 19_000_000_000));
    }
}

//! The ways in which a process ends: with a status, by a signal, or for lack of memory or threads.
//! None leaves a temporary file.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, IoSlice, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, panic, ptr, thread};

use anyhow::{Context, Result};
use libc::c_int;

use crate::io::OutputSet;

pub const FAILURE: i32 = 1;
pub const BAD_USAGE: i32 = 2;

/// What terminals, users and schedulers stop a job with.
const STOPS: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGTERM, libc::SIGXCPU, libc::SIGUSR1, libc::SIGUSR2];
const NO_MEMORY: &str = "out of memory; raise the job's limit, or try a lower --threads";

/// The program's name and its outputs, for handlers that can be passed nothing.
static RUN: OnceLock<(String, OutputSet)> = OnceLock::new();

/// The system's allocator, except that running out of memory is an error like any other, and no
/// abort. A program names it as its `#[global_allocator]`.
pub struct Allocator;

// SAFETY: each call is passed on to `System` as it is, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs; likewise below.
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(start, layout, bytes) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[inline]
fn checked(start: *mut u8) -> *mut u8 {
    if start.is_null() {
        die(NO_MEMORY);
    }
    start
}

/// Prepares the process for faults, and returns the set that its outputs have to be in. Call it
/// before any thread is started.
pub fn prepare(program: &str) -> Result<&'static OutputSet> {
    let (_, outputs) = RUN.get_or_init(|| (program.into(), OutputSet::default()));
    limit_arenas();
    let report_bug = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        // A failed mapping, or a C library without memory, ends in a panic. That is no bug.
        die_if_out_of_memory();
        report_bug(panic);
    }));

    extern "C" fn on_lost_page(_: c_int) {
        die("an input file was cut short, or became unreadable, while it was in use");
    }
    // glibc aborts if it has no memory to set up a new thread. Any other abort goes on.
    extern "C" fn on_abort(_: c_int) {
        die_if_out_of_memory();
    }
    // SAFETY: the handlers have the signature that `signal` expects. They interrupt a read of a
    // mapped file, or what follows a failed allocation, and so never the allocator itself.
    unsafe {
        libc::signal(libc::SIGABRT, on_abort as extern "C" fn(c_int) as usize);
        libc::signal(libc::SIGBUS, on_lost_page as extern "C" fn(c_int) as usize);
        // A write past `ulimit -f` then fails as on a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    await_stop(outputs).context("cannot start a thread")?;
    Ok(outputs)
}

/// Hands the [`STOPS`] to a thread, which removes the unfinished files and then lets the signal act.
fn await_stop(outputs: &'static OutputSet) -> io::Result<()> {
    // SAFETY: each call gets a valid signal and places of the right type, for which zeros are valid.
    let stops = unsafe {
        let (mut stops, mut action) = (mem::zeroed(), mem::zeroed::<libc::sigaction>());
        libc::sigemptyset(&mut stops);
        for signal in STOPS {
            libc::sigaction(signal, ptr::null(), &mut action);
            // What `nohup` has us ignore stays ignored.
            if action.sa_sigaction != libc::SIG_IGN {
                libc::sigaddset(&mut stops, signal);
            }
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &stops, ptr::null_mut());
        stops
    };
    let stop = move || {
        let mut signal = 0;
        // SAFETY: as above.
        unsafe {
            libc::sigwait(&stops, &mut signal);
            outputs.discard_for_exit();
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &stops, ptr::null_mut());
            libc::raise(signal);
        }
        // The first process of a container outlives its own signal.
        exit(128 + signal)
    };
    thread::Builder::new().name("signals".into()).stack_size(256 << 10).spawn(stop).map(drop)
}

/// glibc reserves 64 MiB of addresses for each thread that allocates. Under `ulimit -v`, as some
/// schedulers set it, that would use up the limit. This leaves them a sixteenth of it.
fn limit_arenas() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the first call fills in `limit`, and the second only sets a number.
    unsafe {
        let mut limit: libc::rlimit = mem::zeroed();
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if let Ok(gibibytes) = c_int::try_from(limit.rlim_cur >> 30) {
            libc::mallopt(libc::M_ARENA_MAX, gibibytes.max(1));
        }
    }
}

/// Goes by `errno`, which holds what the system last refused this thread.
fn die_if_out_of_memory() {
    if io::Error::last_os_error().kind() == io::ErrorKind::OutOfMemory {
        die(NO_MEMORY);
    }
}

/// Fails from a place that cannot return an error or allocate.
#[cold]
fn die(cause: &str) -> ! {
    static IS_DYING: AtomicBool = AtomicBool::new(false);
    if IS_DYING.swap(true, Relaxed) {
        // Another thread has met the same fault, and is ending the process.
        thread::sleep(Duration::from_secs(10));
    } else {
        let program = RUN.get().map_or("seqsluice", |(program, outputs)| {
            outputs.discard_for_exit();
            program
        });
        let line = [program, ": error: ", cause, "\n"].map(|part| IoSlice::new(part.as_bytes()));
        let _ = io::stderr().write_vectored(&line);
    }
    exit(FAILURE)
}

/// One write, so that the lines of piped programs do not mix. A closed stderr is no failure.
pub fn say(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Skips the exit handlers, which are not safe while another thread is still starting CUDA.
pub fn exit(status: i32) -> ! {
    // SAFETY: nothing is left to flush, and the call does not return.
    unsafe { libc::_exit(status) }
}

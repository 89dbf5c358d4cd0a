//! The outputs of one run. Its files get their names together, once all are safely written.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::Result;
use atomic_write_file::AtomicWriteFile;
use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

use super::label::{is_stdout, name_in};
use super::relay::Relay;
use super::sink::Sink;
use crate::io::samples::paths;

/// How long a run that has failed gives the readers of named pipes to come and find that out.
const PATIENCE: Duration = Duration::from_secs(5);
/// These stand for files that the shell has opened, and that are not ours to replace.
const DESCRIPTORS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];

/// Clones share their outputs.
#[derive(Clone, Default)]
pub struct OutputSet(Arc<Mutex<State>>);

struct State {
    /// Not yet named: nameless or, where the file system lacks `O_TMPFILE`, hidden.
    files: Vec<(PathBuf, AtomicWriteFile)>,
    finished: Vec<PathBuf>,
    relays: usize,
    relay_ends: (Sender<io::Result<()>>, Receiver<io::Result<()>>),
}

impl Default for State {
    fn default() -> Self {
        Self { files: Vec::new(), finished: Vec::new(), relays: 0, relay_ends: unbounded() }
    }
}

impl OutputSet {
    /// Also says whether it is a terminal.
    pub(super) fn open(&self, path: &Path, may_be_empty: bool) -> io::Result<(Sink, bool)> {
        let mut state = self.0.lock();
        if let Some(target) = target(path)? {
            let file = begin_file(&target)?;
            let sink = Sink::direct(file.as_file().try_clone()?);
            state.files.push((path.into(), file));
            return Ok((sink, false));
        }
        if !is_stdout(path) && fs::metadata(path)?.file_type().is_fifo() {
            let relay = Relay::start(path, state.relay_ends.0.clone())?;
            state.relays += 1;
            return Ok((Sink::stream(relay, may_be_empty), false));
        }
        let file = match paths::is_standard(path) {
            // `Stdout` itself would look for a line end in every write.
            true => io::stdout().as_fd().try_clone_to_owned()?.into(),
            false => File::options().append(true).open(path)?,
        };
        if file.is_terminal() {
            return Ok((Sink::direct(file), true));
        }
        // A file of the shell's may hold other runs' output, as with `>>`, which a mark would spoil.
        let is_file = file.metadata()?.is_file();
        let sink = Sink::stream(file, may_be_empty && !is_file);
        Ok((sink, false))
    }

    /// Notes that all of an output has been written. A network file system may say only now that it
    /// has no room.
    pub(super) fn finish(&self, path: &Path) -> io::Result<()> {
        let mut state = self.0.lock();
        let file = state.files.iter().find(|(own, _)| own == path);
        let file = file.map(|(_, file)| file.as_file().try_clone()).transpose()?;
        // This takes long, and a signal must not have to wait for it.
        parking_lot::MutexGuard::unlocked(&mut state, || file.map_or(Ok(()), |f| f.sync_all()))?;
        state.finished.push(path.into());
        Ok(())
    }

    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Whether the output with this path has been written to its end.
    pub fn is_finished(&self, path: &Path) -> bool {
        self.0.lock().finished.iter().any(|own| own == path)
    }

    /// Waits for the pipes, and then names the files that are finished. No output may be open.
    pub fn commit(&self) -> Result<()> {
        let ends = self.0.lock().relay_ends.1.clone();
        while self.take_relay() {
            ends.recv()??;
        }
        let State { files, finished, .. } = &mut *self.0.lock();
        for (path, file) in files.drain(..).filter(|(path, _)| finished.contains(path)) {
            file.commit().map_err(|error| name_in(&error, &path))?;
        }
        Ok(())
    }

    /// Removes the files, and lets the pipes end. No output may be open.
    pub fn abandon(&self) {
        self.0.lock().files.clear();
        let (ends, deadline) = (self.0.lock().relay_ends.1.clone(), Instant::now() + PATIENCE);
        while self.take_relay() && ends.recv_deadline(deadline).is_ok() {}
    }

    /// Removes the files, and blocks all further use, for a process that is about to end. It
    /// allocates nothing, and gives up if the lock is never freed, as when this thread holds it.
    pub fn discard_for_exit(&self) {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(mut state) = self.0.try_lock() {
                state.files.clear();
                return mem::forget(state);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn take_relay(&self) -> bool {
        let relays = &mut self.0.lock().relays;
        mem::replace(relays, relays.saturating_sub(1)) > 0
    }
}

/// The file that an output called `path` would make or replace, unless it is a stream. Links are
/// followed and stay, as with the shell's `>`, even if what they point to is not there yet.
pub fn target(path: &Path) -> io::Result<Option<PathBuf>> {
    if paths::is_standard(path) || DESCRIPTORS.iter().any(|prefix| path.starts_with(prefix)) {
        return Ok(None);
    }
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let whole = Path::new(".").join(path);
    let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let (Some(folder), Some(name), false) = (whole.parent(), path.file_name(), is_folder) else {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    };
    let folder = fs::canonicalize(folder)?;
    // A loop of links has been refused above.
    fs::read_link(path).map_or(Ok(Some(folder.join(name))), |link| target(&folder.join(link)))
}

fn begin_file(target: &Path) -> io::Result<AtomicWriteFile> {
    if target.exists() {
        // Replacing needs only the folder's permission, and would defeat a file's write protection.
        File::options().append(true).open(target)?;
    }
    AtomicWriteFile::open(target).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot make a file in its folder: {error}"))
    })
}

//! Keeps a run's files out of each other's way: no output replaces an input or another output, and
//! no mapped input changes unnoticed.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ArgMatches;
use rayon::prelude::*;

use crate::UsageError;
use crate::io::is_same_file;
use crate::io::output_target;
use crate::io::samples;
use crate::io::samples::paths::{self, InputFile};

/// The files that a run has been given.
pub struct Files {
    /// Every path on the command line, those of outputs too.
    arguments: Vec<PathBuf>,
    /// Where each output goes.
    places: Vec<PathBuf>,
    /// The files that outputs replace or add to, and that may not be read.
    overwritten: Vec<Metadata>,
    watched: Vec<(PathBuf, Metadata)>,
}

impl Files {
    pub fn new(matches: &ArgMatches) -> Self {
        // A subcommand has the shared flags too.
        let matches = matches.subcommand().map_or(matches, |(_, own)| own);
        let values = matches.ids().filter_map(|id| matches.try_get_many(id.as_str()).ok()?);
        let arguments = values.flatten().cloned().collect();
        Self { arguments, places: Vec::new(), overwritten: Vec::new(), watched: Vec::new() }
    }

    /// Whether two pipes are named like mates, which one program may be writing in turns.
    pub fn has_piped_mates(&self) -> bool {
        samples::has_piped_mates(&self.arguments)
    }

    /// Fails if an earlier output goes to the same place, or if an argument's file would be lost.
    pub fn add_output(&mut self, path: &Path, may_replace_input: bool) -> Result<(), UsageError> {
        let (place, overwritten) = match output_target(path) {
            Ok(Some(target)) => (target, fs::metadata(path).ok()),
            _ if path == "/dev/null" => return Ok(()),
            _ if paths::is_standard(path) => (
                fs::canonicalize("/dev/stdout").unwrap_or(path.into()),
                fs::metadata("/dev/stdout").ok().filter(Metadata::is_file),
            ),
            _ => (path.into(), None),
        };
        if self.places.contains(&place) {
            let shown = path.display();
            return Err(UsageError(format!("two outputs would go to the same place, {shown}")));
        }
        let is_stdout = paths::is_standard(path);
        if let Some(file) = overwritten.filter(|_| is_stdout || !may_replace_input) {
            let named = self.arguments.par_iter().filter(|path| leads_to(path, &file)).count();
            let uses = named + usize::from(leads_to("/dev/stdin".as_ref(), &file));
            // If the shell has emptied the file, there is nothing left to save.
            let is_emptied = is_stdout && file.len() == 0;
            if uses > usize::from(!is_stdout) && !is_emptied {
                return Err(overwriting(if is_stdout { &place } else { path }, "is given twice"));
            }
            self.overwritten.push(file);
        }
        self.places.push(place);
        Ok(())
    }

    /// Fails if an output so far is among `inputs`, as it may be through a folder or a list. Even
    /// an empty one would be read while it is written.
    pub fn check_inputs(&self, inputs: &[InputFile]) -> Result<(), UsageError> {
        let is_output = |path: &Path| self.overwritten.iter().any(|file| leads_to(path, file));
        match inputs.par_iter().find_first(|input| is_output(&input.path)) {
            Some(input) => Err(overwriting(&input.path, "is among the inputs")),
            None => Ok(()),
        }
    }

    pub fn watch(&mut self, path: &Path) {
        let file = fs::metadata(path).ok().filter(Metadata::is_file);
        self.watched.extend(file.map(|file| (path.into(), file)));
    }

    /// A file that was replaced by name, or removed, is still mapped as it was, and does no harm.
    pub fn ensure_unchanged(&self) -> Result<()> {
        for (path, then) in &self.watched {
            let stamp = |file: &Metadata| (file.len(), file.modified().ok());
            let has_changed = fs::metadata(path)
                .is_ok_and(|now| is_same_file(then, &now) && stamp(then) != stamp(&now));
            ensure!(!has_changed, "{} was overwritten while it was in use", path.display());
        }
        Ok(())
    }
}

fn overwriting(path: &Path, clash: &str) -> UsageError {
    let shown = path.display();
    UsageError(format!("{shown} {clash}, and the output would overwrite it; write to another file"))
}

fn leads_to(path: &Path, file: &Metadata) -> bool {
    fs::metadata(path).is_ok_and(|found| is_same_file(&found, file))
}

//! Which files make which sketches, and what those are called.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::UsageError;
use crate::io::paths::InputFile;
use crate::io::{mates, names};

/// What one sketch covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Per {
    /// A file, two mate files, or the files that a list gives one name
    #[default]
    File,
    /// A record, named by the first word of its header
    Record,
    /// All the input
    All,
}

/// How input is divided into sketches.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Samples")]
pub struct Grouping {
    /// What one sketch covers
    #[arg(long, value_enum, default_value_t)]
    pub per: Per,
    /// The name of the one sketch: of stdin, a file, two mate files, or --per all
    #[arg(long)]
    pub name: Option<String>,
}

/// The samples of a run, in order of their first files.
pub(super) struct Samples {
    pub samples: Vec<Sample>,
    pub sample_of_file: Vec<usize>,
}

pub(super) struct Sample {
    pub kind: Kind,
    pub last_file: usize,
}

pub(super) enum Kind {
    /// One file: a sketch of its sequences under this name, or the sketches that it stores.
    File(String),
    /// One file: a sketch for each record, or the sketches that it stores.
    Records,
    /// Any number of files, all merged.
    Pool(String),
    /// Two files, which are one sample if their reads' names agree and two otherwise.
    Mates { together: String, apart: [String; 2] },
}

impl Grouping {
    pub(super) fn not_one_sketch() -> UsageError {
        UsageError(
            "--name is for one sketch, but the input makes several; --per all merges them".into(),
        )
    }
}

impl Samples {
    pub fn new(files: &[InputFile], grouping: &Grouping) -> Result<Self> {
        let mut plan = Self { samples: Vec::new(), sample_of_file: Vec::new() };
        match (grouping.per, &grouping.name) {
            (Per::Record, Some(_)) => {
                Err(UsageError("--name cannot be used with --per record".into()))?
            }
            (Per::Record, None) => files.iter().for_each(|_| plan.add(None, || Kind::Records)),
            (Per::All, _) => files.iter().for_each(|_| {
                plan.add(plan.sample_of_file.first().copied(), || Kind::Pool("all".into()))
            }),
            (Per::File, _) => plan.add_per_file(files),
        }
        if grouping.name.is_some() && plan.samples.len() > 1 {
            Err(Grouping::not_one_sketch())?;
        }
        Ok(plan)
    }

    pub fn kind_of(&self, file: usize) -> &Kind {
        &self.samples[self.sample_of_file[file]].kind
    }

    /// Adds the next file to an `earlier` sample, or else to a new one.
    fn add(&mut self, earlier: Option<usize>, new: impl FnOnce() -> Kind) {
        let last_file = self.sample_of_file.len();
        self.sample_of_file.push(earlier.unwrap_or(self.samples.len()));
        match earlier {
            Some(sample) => self.samples[sample].last_file = last_file,
            None => self.samples.push(Sample { kind: new(), last_file }),
        }
    }

    fn add_per_file(&mut self, files: &[InputFile]) {
        let unnamed: Vec<&Path> =
            files.iter().filter(|file| file.name.is_none()).map(|file| &*file.path).collect();
        let mut taken: HashSet<&str> =
            files.iter().filter_map(|file| file.name.as_deref()).collect();
        let own_names = names::distinct(&unnamed, &taken);
        taken.extend(own_names.iter().map(String::as_str));
        let pairs = mates::candidates(&unnamed);
        let pair_names =
            names::distinct(&Vec::from_iter(pairs.iter().map(|pair| &*pair.path)), &taken);
        let mut pair_of = vec![None; unnamed.len()];
        for (index, pair) in pairs.iter().enumerate() {
            pair.files.iter().for_each(|&file| pair_of[file] = Some(index));
        }

        let (mut pools, mut pair_samples) = (HashMap::new(), HashMap::new());
        let mut unnamed = own_names.iter().zip(pair_of);
        for file in files {
            let next_sample = self.samples.len();
            let earlier = |sample: usize| (sample < next_sample).then_some(sample);
            if let Some(name) = &file.name {
                self.add(earlier(*pools.entry(name).or_insert(next_sample)), || {
                    Kind::Pool(name.clone())
                });
                continue;
            }
            match unnamed.next().expect("a name for each unnamed file") {
                (name, None) => self.add(None, || Kind::File(name.clone())),
                (_, Some(pair)) => {
                    self.add(earlier(*pair_samples.entry(pair).or_insert(next_sample)), || {
                        Kind::Mates {
                            together: pair_names[pair].clone(),
                            apart: pairs[pair].files.map(|file| own_names[file].clone()),
                        }
                    })
                }
            }
        }
    }
}

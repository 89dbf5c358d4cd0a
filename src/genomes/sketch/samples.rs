//! Which files make which sketches, and what those are called.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::MinCount;
use crate::UsageError;
use crate::io::samples::paths::InputFile;
use crate::io::samples::{mates, names};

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

/// How input is divided into sketches, and which k-mers of each are kept.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Samples")]
pub struct Grouping {
    /// What one sketch covers
    #[arg(long, value_enum, default_value_t)]
    pub per: Per,
    /// The name of the one sketch: of stdin, a file, two mate files, or --per all
    #[arg(long)]
    pub name: Option<String>,
    /// Drop the k-mers that a sample has fewer times. auto drops the errors from the reads of one genome, and nothing from FASTA, shallow reads or a mixture
    #[arg(long, value_name = "auto|N", default_value = "auto")]
    pub min_count: MinCount,
}

/// The samples of a run, in order of their first files.
pub(super) struct Samples {
    pub kinds: Vec<Kind>,
    sample_of_file: Vec<usize>,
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

impl Kind {
    /// The names that its sketches of sequence can get, if they are known before it is read.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::File(name) | Self::Pool(name) => vec![name],
            Self::Mates { together, apart: [first, second] } => vec![together, first, second],
            Self::Records => Vec::new(),
        }
    }
}

impl Grouping {
    pub(super) fn not_one_sketch() -> UsageError {
        UsageError(
            "--name is for one sketch, but the input makes several; --per all merges them".into(),
        )
    }
}

impl Samples {
    /// Moves each sample's files together, so that none has to be held while others are read.
    pub fn new(files: &mut Vec<InputFile>, grouping: &Grouping) -> Result<Self> {
        let mut plan = Self { kinds: Vec::new(), sample_of_file: Vec::new() };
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
        if grouping.name.is_some() && plan.kinds.len() > 1 {
            Err(Grouping::not_one_sketch())?;
        }
        let mut sorted = Vec::from_iter(plan.sample_of_file.drain(..).zip(files.drain(..)));
        sorted.sort_by_key(|&(sample, _)| sample);
        (plan.sample_of_file, *files) = sorted.into_iter().unzip();
        Ok(plan)
    }

    pub fn kind_of(&self, file: usize) -> &Kind {
        &self.kinds[self.sample_of_file[file]]
    }

    pub fn ends_sample(&self, file: usize) -> bool {
        self.sample_of_file.get(file + 1) != Some(&self.sample_of_file[file])
    }

    /// Forgets all but these samples, and returns the numbers that their files had.
    pub fn keep(&mut self, samples: Range<usize>) -> Range<usize> {
        let first_file = |first| self.sample_of_file.partition_point(|&sample| sample < first);
        let files = first_file(samples.start)..first_file(samples.end);
        self.sample_of_file = self.sample_of_file[files.clone()].into();
        files
    }

    /// 1 for the second of two files that may be mates, and 0 for any other.
    pub fn side_of(&self, file: usize) -> usize {
        usize::from(matches!(self.kind_of(file), Kind::Mates { .. }) && self.ends_sample(file))
    }

    /// Adds the next file to an `earlier` sample, or else to a new one.
    fn add(&mut self, earlier: Option<usize>, new: impl FnOnce() -> Kind) {
        self.sample_of_file.push(earlier.unwrap_or(self.kinds.len()));
        self.kinds.extend(earlier.is_none().then(new));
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
            let next_sample = self.kinds.len();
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

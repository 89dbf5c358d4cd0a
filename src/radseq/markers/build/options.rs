//! The options of `marker-table build` and `merge`.

use std::num::NonZero;

use super::runs::Order;
use crate::io::number::{byte_size, counting};

/// Which reads of a pair are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mates {
    /// Only the first, which starts at the cut site
    #[default]
    First,
    /// Both, as for double-digest libraries
    Both,
}

/// How reads are counted.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reads")]
pub struct ReadOptions {
    /// Which reads of a pair are counted
    #[arg(long, value_enum, default_value_t)]
    pub mates: Mates,
    /// Take each file for an individual and count every read, even if they have mates or lanes
    #[arg(long, conflicts_with = "mates")]
    pub single: bool,
}

/// Which reads, individuals and rows are kept, and what sorting them may use.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Table")]
pub struct TableOptions {
    /// Keep a marker if some individual has it this deep
    #[arg(short = 'd', long, value_name = "N", default_value = "1", value_parser = counting::<NonZero<u32>>)]
    pub min_depth: NonZero<u32>,
    /// Trim reads to N bases, and leave out shorter ones [default: the length that loses least]
    #[arg(long, value_name = "N", value_parser = counting::<NonZero<u16>>)]
    pub length: Option<NonZero<u16>>,
    /// Thin each individual to N reads, chosen at random
    #[arg(long, value_name = "N", value_parser = counting::<NonZero<u64>>)]
    pub downsample: Option<NonZero<u64>>,
    /// Seed for --downsample
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Leave out individuals with fewer than N reads
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub min_reads: u64,
    /// Memory for counted sequences, such as 500M or 8G. The rest goes to a file in TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = byte_size)]
    pub memory: u64,
    /// Sum the files, or the columns, that have one name
    #[arg(long)]
    pub pool: bool,
    /// Take sequences as they are, of any length and with Ns, and refuse none, as RADSex and rsx do
    #[arg(long)]
    pub classic: bool,
}

impl TableOptions {
    pub(super) fn asked_length(&self) -> Option<usize> {
        self.length.map(|length| length.get().into())
    }

    pub(super) fn order(&self) -> Order {
        if self.classic { Order::Classic } else { Order::Alphabetical }
    }
}

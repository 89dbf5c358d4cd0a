//! A genome read into memory, if its index can be built there.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanBytes;

use super::contigs::{Contigs, MARGIN, VOID_BASES};
use crate::engine::simd::Simd;
use crate::io::Input;
use crate::io::records::sequence::SequenceReader;
use crate::mapping::codes::{self, GENOME_N, VOID};

const PIECE_LETTERS: usize = 1 << 16;

/// The sequences to index.
pub struct Genome {
    /// Those that have letters.
    pub contigs: Contigs,
    /// The names of those that have none, which SAM cannot list.
    pub left_out: Vec<String>,
    /// The letters that are not bases.
    pub unknown_letters: u64,
    /// A code for each position.
    pub(super) text: Vec<u8>,
    /// The bytes that indexing may take.
    pub(super) memory: u64,
}

impl Genome {
    /// Reads FASTA. Fails as soon as it is plain that indexing would take more than `memory` bytes.
    pub fn read(input: Input, memory: u64, simd: Simd) -> Result<Self> {
        let label = input.label().to_owned();
        let mut reader = SequenceReader::new(input, simd)?;
        let mut genome = Self {
            contigs: Contigs::default(),
            left_out: Vec::new(),
            unknown_letters: 0,
            text: vec![VOID; MARGIN],
            memory,
        };
        let (mut names, mut piece) = (HashSet::new(), vec![0; PIECE_LETTERS]);
        while reader.next_record()? {
            if let Some(format) = reader.format_of_reads() {
                bail!("{label} holds reads ({format}), where a genome was expected");
            }
            let (name, start) = (reader.name().to_owned(), genome.text.len());
            let shown = String::from_utf8_lossy(&name).into_owned();
            ensure!(!name.is_empty(), "{label}: sequence {} has no name", names.len() + 1);
            ensure!(names.insert(name.clone()), "{label}: two sequences are called {shown:?}");
            while let count @ 1.. = reader.read_letters(&mut piece)? {
                genome.append(&mut piece[..count]).with_context(|| label.clone())?;
            }
            match genome.text.len() - start {
                0 => genome.left_out.push(shown),
                len => {
                    genome.contigs.push(&name, len as u64);
                    genome.text.extend([VOID; VOID_BASES]);
                }
            }
        }
        let letters = genome.contigs.bases();
        ensure!(letters > 0, "{label}: expected a genome, but it has no sequence");
        ensure!(genome.unknown_letters < letters, "{label} has no A, C, G or T");
        Ok(genome)
    }

    fn append(&mut self, letters: &mut [u8]) -> Result<()> {
        check_memory(self.text.len() + letters.len(), 0, self.memory)?;
        self.text.try_reserve(letters.len() + VOID_BASES).context("out of memory")?;
        letters.iter_mut().for_each(|letter| *letter = codes::of(*letter, GENOME_N));
        self.unknown_letters += memchr::memchr_iter(GENOME_N, letters).count() as u64;
        self.text.extend_from_slice(letters);
        Ok(())
    }
}

/// The bytes that this machine, or the container, has left.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // The control group's own "free" would count the page cache as used.
    let in_group = system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    system.available_memory().min(in_group.unwrap_or(u64::MAX))
}

/// Sorting holds a word for each suffix of a pass, beside the packed text, its ranks and its blocks.
/// No other step takes more than 2 bytes a base.
pub(super) fn check_memory(bases: usize, largest_pass: usize, memory: u64) -> Result<()> {
    ensure!(
        (2 * bases).max(bases * 9 / 8 + 8 * largest_pass) as u64 <= memory,
        "the genome is too large to index in the {} of memory that are free or allowed by --memory. \
         Indexing takes 2 bytes a base, and up to 9 if one pair of bases is very common",
        HumanBytes(memory)
    );
    Ok(())
}

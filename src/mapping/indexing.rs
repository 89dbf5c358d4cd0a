//! From FASTA to a `.fmi` file.

use std::io::Write;

use anyhow::Result;
use indicatif::HumanCount;

use super::Genome;
use super::index::{MAX_SAMPLING_SHIFT, check_sampling, free_memory};
use crate::engine::pipeline::Engine;
use crate::io::Input;
use crate::io::number::byte_size;
use crate::summary::some_of;
use crate::summary::{Summary, count};

/// How a genome is indexed.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct IndexOptions {
    /// Store one position in N, for a smaller and slower index that gives the same results
    #[arg(long = "sampling", value_name = "N", default_value = "1", value_parser = sampling_shift)]
    pub sampling_shift: u32,
    /// Refuse a genome that needs more than this to index [default: the memory that is free]
    #[arg(long, value_name = "SIZE", value_parser = byte_size)]
    pub memory: Option<u64>,
}

/// Writes the index of the genome in `fasta`.
pub fn index(
    engine: &Engine,
    fasta: Input,
    options: IndexOptions,
    output: &mut (impl Write + Send),
) -> Result<Summary> {
    check_sampling(options.sampling_shift)?;
    let memory = options.memory.unwrap_or_else(free_memory);
    let genome = engine.show("reading", || Genome::read(fasta, memory, engine.simd()))?;
    let Genome { contigs, left_out, unknown_letters, .. } = &genome;
    let (bases, contigs) = (contigs.bases(), contigs.all().len() as u64);
    let empty = (!left_out.is_empty())
        .then(|| format!("left out, as they have no letters: {}", some_of(left_out)));
    let summary = Summary {
        line: format!(
            "indexed {} in {}; {} are not A, C, G or T",
            count(bases, "base", "bases"),
            count(contigs, "sequence", "sequences"),
            HumanCount(*unknown_letters)
        ),
        records: contigs,
        counts: vec![("bases", bases), ("unknown_bases", *unknown_letters)],
        warnings: Vec::from_iter(empty),
        ..Summary::default()
    };
    engine.show("indexing", || genome.write_index(options.sampling_shift, output))?;
    Ok(summary)
}

fn sampling_shift(text: &str) -> Result<u32, String> {
    let shift = (0..=MAX_SAMPLING_SHIFT).find(|shift| text.parse() == Ok(1 << shift));
    shift.ok_or(format!("expected a power of two, up to {}", 1 << MAX_SAMPLING_SHIFT))
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;
    use crate::UsageError;
    use crate::engine::pipeline::Backend;

    #[test]
    fn only_a_sampling_that_can_be_opened_is_taken() {
        let engine = Engine::new(Backend::Cpu, NonZero::<usize>::MIN);
        let outcome = |sampling_shift| {
            let fasta = Input::new("a.fa", &b">a\nGATTACAGGCATTTACCGA\n"[..]).unwrap();
            let options = IndexOptions { sampling_shift, memory: None };
            let outcome = index(&engine, fasta, options, &mut Vec::new());
            outcome.map(drop).map_err(|error| error.is::<UsageError>())
        };
        let shifts = [MAX_SAMPLING_SHIFT, MAX_SAMPLING_SHIFT + 1, 64];
        assert_eq!(shifts.map(outcome), [Ok(()), Err(true), Err(true)]);
    }
}

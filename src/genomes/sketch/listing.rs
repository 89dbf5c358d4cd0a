//! Lists of k-mers, made from the sequence that sketches carry as well as from any other.

use std::io::Write;

use anyhow::{Context, Result};

use super::format::{SketchReader, is_ddl};
use crate::engine::pipeline::Engine;
use crate::io::Input;
use crate::io::samples::paths::InputFile;
use crate::reads::blacklist::{Allowance, BuildOptions, KmerSet, Letters, build_with};
use crate::summary::Summary;

/// Writes the `.kbl` file of every k-mer in `files`, which hold sequences, sketches or lists.
pub fn build_list(
    engine: &Engine,
    files: &[InputFile],
    options: BuildOptions,
    output: &mut (impl Write + Send),
) -> Result<Summary> {
    build_with(read_letters, engine, files, options, output)
}

fn read_letters(input: Input, allowance: &Allowance) -> Result<Letters> {
    if KmerSet::recognises(&input) || !is_ddl(input.head()) {
        return Letters::read(input, allowance);
    }
    let (label, mut reader) = (input.label().to_owned(), SketchReader::new(input)?);
    let stretches = std::iter::from_fn(|| reader.next_sketch().transpose()).map(|sketch| {
        let sketch = sketch?;
        let bare = || {
            format!("{label}: the sketch of {} is bare, so it has no sequence to list", sketch.name)
        };
        sketch.assembly.as_ref().with_context(bare)?.stretches()
    });
    Letters::of_sequences(stretches, &label, allowance)
}

//! A table with a row for each sketch.

use std::io::{self, Write};

use crate::genomes::sketch::{Settings, Sketch, min_count};

pub fn write_header(output: &mut impl Write) -> io::Result<()> {
    writeln!(
        output,
        "name\tbases\trecords\tgc\tcardinality\tk\tbuckets\tempty_buckets\texponent\tseed\tblacklist\tmin_count\tdropped\tcarried_bases"
    )
}

pub fn write(output: &mut impl Write, settings: &Settings, sketch: &Sketch) -> io::Result<()> {
    let Settings { k, buckets, exponent, seed, filter } = settings;
    let Sketch { name, census, registers, .. } = sketch;
    let gc = census.gc().map_or("NA".into(), |gc| format!("{gc:.4}"));
    let cardinality = settings.scoring().cardinality(registers);
    let empty = registers.iter().filter(|&&register| register == 0).count();
    write!(output, "{name}\t{}\t{}\t{gc}\t{cardinality}\t", census.bases, census.records)?;
    write!(output, "{k}\t{buckets}\t{empty}\t{exponent}\t{seed}\t{filter}\t")?;
    match min_count::TAGS.map(|key| sketch.tag(key)) {
        [Some(count), dropped, _] => write!(output, "{count}\t{}", dropped.unwrap_or("NA"))?,
        _ => write!(output, "1\t0.0000")?,
    }
    match &sketch.assembly {
        Some(assembly) => writeln!(output, "\t{}", assembly.bases()),
        None => writeln!(output, "\tNA"),
    }
}

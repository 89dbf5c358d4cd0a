//! The references' lineages, from a table such as GTDB's.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::genomes::search::Database;
use crate::genomes::search::annotations::Annotations;
use crate::io::samples::names::printable;
use crate::io::tables::{NamedRows, Text};

/// The letter of each rank, from the domain to the species.
pub const RANKS: [char; 7] = ['d', 'p', 'c', 'o', 'f', 'g', 's'];
/// Those of GTDB's metadata and of GTDB-Tk's summary are among them.
const TITLES: [&str; 4] = ["lineage", "gtdb_taxonomy", "taxonomy", "classification"];
/// Kraken's reports take 0 and 1 for themselves, and some readers need 31 bits to be enough.
const IDS: std::ops::Range<u32> = 2..i32::MAX as u32;

/// One rank of a lineage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taxon {
    /// Without the rank's letter.
    pub name: Arc<str>,
    /// Made from its rank and name, so that it is the same in every run.
    pub id: u32,
}

/// A lineage for each reference of a database.
#[derive(Clone, Debug)]
pub struct Taxonomy {
    lineages: Vec<Vec<Taxon>>,
    pub(super) warning: Option<String>,
}

impl Taxonomy {
    /// Reads lines of a name and its lineage, such as `d__Bacteria;p__Bacillota`, or a table with such a column.
    pub fn read(path: &Path, database: &Database) -> Result<Self> {
        let text = Text::read(path)?;
        let table = NamedRows::new(&text, &Vec::from_iter(database.names()))?;
        let titled = table.column(&TITLES).unwrap_or_default();
        let lineages = table.values(|row| {
            let text = match titled {
                Some(column) => row.cell(column).unwrap_or_default().into(),
                None => table.text_beside_name(row),
            };
            let names = parse(&printable(&text)).with_context(|| table.place(row))?;
            Ok(Some(names).filter(|names| !names.is_empty()))
        })?;
        let Annotations { values, warning } =
            Annotations::new(&table, database, "lineage", lineages)?;
        Ok(Self {
            lineages: numbered(&Vec::from_iter(values.into_iter().map(Option::unwrap_or_default))),
            warning,
        })
    }

    /// That of the reference with this index, from the domain down. It is empty if the table lacks it.
    pub fn lineage(&self, reference: usize) -> &[Taxon] {
        self.lineages.get(reference).map_or(&[], |lineage| lineage)
    }
}

/// A lineage as GTDB writes it.
pub fn spell(lineage: &[Taxon]) -> String {
    Vec::from_iter(RANKS.iter().zip(lineage).map(|(rank, taxon)| format!("{rank}__{}", taxon.name)))
        .join(";")
}

/// The name at each rank, down to the last that has one. A gap is named after the rank above it.
fn parse(text: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    for part in text.split([';', '|', ',']).map(str::trim).filter(|part| !part.is_empty()) {
        let (letter, name) = part.split_once("__").filter(|(letter, _)| letter.len() == 1).with_context(|| {
            format!("`{part}` has no rank; a lineage is written as d__Bacteria;p__Bacillota;c__Bacilli and so on")
        })?;
        // Others call the domain a kingdom, or have one below it, or go on to strains.
        let rank = match letter.to_ascii_lowercase().as_str() {
            "k" if names.is_empty() => 0,
            "k" | "t" => continue,
            letter => {
                RANKS.iter().position(|&rank| letter.starts_with(rank)).with_context(|| {
                    format!(
                        "`{part}` has an unknown rank; the ranks are {}",
                        String::from_iter(RANKS)
                    )
                })?
            }
        };
        ensure!(
            rank >= names.len(),
            "`{part}` is out of order; a lineage goes from the domain down"
        );
        if !name.trim().is_empty() {
            let gap =
                names.last().map_or("unclassified".into(), |above| format!("{above} unclassified"));
            names.resize(rank, gap);
            names.push(name.trim().into());
        }
    }
    Ok(names)
}

/// Where two taxa would get one number, the later in the alphabet takes the next that is free.
fn numbered(lineages: &[Vec<String>]) -> Vec<Vec<Taxon>> {
    let clades = |lineage: &'_ Vec<String>| 1..=lineage.len();
    let mut taxa = BTreeMap::<&[String], Option<Taxon>>::new();
    for lineage in lineages {
        // The ranks above one that is known are known too.
        for depth in clades(lineage).rev() {
            if taxa.insert(&lineage[..depth], None).is_some() {
                break;
            }
        }
    }
    let mut taken = HashSet::new();
    for (clade, taxon) in &mut taxa {
        let name = &clade[clade.len() - 1];
        let first = xxh3_64(format!("{}__{name}", RANKS[clade.len() - 1]).as_bytes());
        let id = |step| IDS.start + (first.wrapping_add(step) % IDS.len() as u64) as u32;
        *taxon = (0..)
            .map(id)
            .find(|&id| taken.insert(id))
            .map(|id| Taxon { name: name.as_str().into(), id });
    }
    let own = |lineage: &Vec<String>| {
        clades(lineage).filter_map(|depth| taxa[&lineage[..depth]].clone()).collect()
    };
    lineages.iter().map(own).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lineages_are_read_as_gtdb_and_others_write_them() {
        for (text, expected) in [
            ("d__Bacteria;p__A;c__B;o__C;f__D;g__E;s__E coli", "Bacteria/A/B/C/D/E/E coli"),
            ("k__Bacteria|p__A|c__B|o__C|f__D|g__E|s__E_coli|t__7", "Bacteria/A/B/C/D/E/E_coli"),
            ("D__Eukaryota; k__Fungi; p__A; c__; o__;", "Eukaryota/A"),
            ("d__Viruses;p__;o__C", "Viruses/Viruses unclassified/Viruses unclassified/C"),
            ("", ""),
        ] {
            assert_eq!(parse(text).unwrap().join("/"), expected);
        }
        for (text, fault) in
            [("Bacteria;A", "no rank"), ("x__A", "unknown rank"), ("p__A;d__B", "out of order")]
        {
            assert!(parse(text).unwrap_err().to_string().contains(fault), "{text}");
        }
    }

    #[test]
    fn a_taxon_keeps_its_number_among_others_and_shares_it_with_none() {
        let ids = |texts: &[&str]| {
            let lineages = numbered(&Vec::from_iter(texts.iter().map(|text| parse(text).unwrap())));
            Vec::from_iter(
                lineages.iter().map(|lineage| Vec::from_iter(lineage.iter().map(|taxon| taxon.id))),
            )
        };
        let all = ids(&["d__Z;p__A", "d__B;p__A", "d__B;p__B"]);
        assert_eq!(ids(&["d__B;p__A"])[0], all[1]);
        assert_eq!(HashSet::<&u32>::from_iter(all.iter().flatten()).len(), 5);
    }
}

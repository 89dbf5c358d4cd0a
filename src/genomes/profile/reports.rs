//! Profiles as text: our own table, and the reports of Kraken, MetaPhlAn and CAMI.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::Profile;
use super::clades::clades;
use super::taxonomy::{RANKS, Taxon, spell};
use crate::genomes::screen::run::COLUMNS;
use crate::genomes::search::row::Row;

const CAMI_RANKS: [&str; 7] =
    ["superkingdom", "phylum", "class", "order", "family", "genus", "species"];

/// How profiles are written. All but the first need a taxonomy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A row for each member.
    #[default]
    Tsv,
    /// Kraken's report of one sample, in reads.
    Kraken,
    /// MetaPhlAn's profile, in cells. Several samples get a column each.
    Metaphlan,
    /// The profiling format of CAMI, in cells. Samples follow each other.
    Cami,
}

/// The optional columns of our own table.
#[derive(Clone, Copy)]
pub struct Table {
    pub has_lineages: bool,
    pub has_labels: bool,
}

impl Table {
    pub fn write_header(self, text: &mut Vec<u8>) {
        let lineage = if self.has_lineages { "\tlineage" } else { "" };
        let label = if self.has_labels { "\tlabel" } else { "" };
        text.extend(
            format!("{COLUMNS}\tabundance\tsequence_abundance\tunexplained{lineage}{label}\n")
                .bytes(),
        );
    }

    pub fn write_rows(self, sample: &str, profile: &Profile, text: &mut Vec<u8>) {
        for member in &profile.members {
            member.found.write_row(Row(text), sample, self.has_labels, |row| {
                for share in [member.abundance, member.sequence_abundance, profile.unexplained] {
                    row.decimal::<5>((share * 1e7).round() as u64);
                }
                match &member.lineage[..] {
                    _ if !self.has_lineages => {}
                    [] => row.text("NA"),
                    lineage => row.text(&spell(lineage)),
                }
            });
        }
    }
}

pub fn write_kraken(profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    let clades = clades(profile);
    let mut write = |reads: u64, own_reads: u64, rank: char, id: u32, name: &str| {
        let percent = 100.0 * reads as f64 / profile.reads.max(1) as f64;
        writeln!(output, "{percent:6.2}\t{reads}\t{own_reads}\t{rank}\t{id}\t{name}")
    };
    let unclassified = profile.reads - clades[&[][..]].reads;
    write(unclassified, unclassified, 'U', 0, "unclassified")?;
    // Of a clade's parts, the largest comes first.
    let mut rows = Vec::from_iter(&clades);
    rows.sort_by_cached_key(|(lineage, _)| {
        let rank = |depth| (Reverse(clades[&lineage[..depth]].reads), &lineage[depth - 1]);
        Vec::from_iter((1..=lineage.len()).map(rank))
    });
    for (lineage, clade) in rows {
        let (rank, id, name) = match lineage.last() {
            None => ('R', 1, "root".into()),
            Some(Taxon { name, id }) => (
                RANKS[lineage.len() - 1].to_ascii_uppercase(),
                *id,
                format!("{}{name}", "  ".repeat(lineage.len())),
            ),
        };
        write(clade.reads, clade.own_reads, rank, id, &name)?;
    }
    Ok(())
}

pub fn write_cami(sample: &str, profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    writeln!(output, "@SampleID:{sample}\n@Version:0.9.1\n@Ranks:{}", CAMI_RANKS.join("|"))?;
    writeln!(output, "@@TAXID\tRANK\tTAXPATH\tTAXPATHSN\tPERCENTAGE")?;
    let mut rows = Vec::from_iter(clades(profile).into_iter().skip(1));
    rows.sort_by(|(a, one), (b, other)| {
        a.len().cmp(&b.len()).then(other.abundance.total_cmp(&one.abundance))
    });
    for (lineage, clade) in rows {
        let (id, rank) = (lineage[lineage.len() - 1].id, CAMI_RANKS[lineage.len() - 1]);
        let ids = path(lineage.iter().map(|taxon| taxon.id.to_string()));
        let names = path(lineage.iter().map(|taxon| taxon.name.to_string()));
        writeln!(output, "{id}\t{rank}\t{ids}\t{names}\t{:.5}", 100.0 * clade.abundance)?;
    }
    writeln!(output)
}

/// Writes the profile of one sample, or else the table that MetaPhlAn merges several into.
pub fn write_metaphlan(samples: &[(String, Profile)], output: &mut impl Write) -> io::Result<()> {
    // By rank and then by name, with the numbers and each sample's percentage.
    let mut rows = BTreeMap::<(usize, String), (String, Vec<f64>)>::new();
    for (column, (_, profile)) in samples.iter().enumerate() {
        for (lineage, clade) in clades(profile) {
            // What is known no further goes on under a name without a number, so that each rank adds up.
            let last = if clade.own_abundance > 0.0 { RANKS.len() } else { lineage.len() };
            for depth in lineage.len().max(1)..=last {
                let (name, ids) = metaphlan_clade(lineage, depth);
                let row = rows.entry((depth, name)).or_insert((ids, vec![0.0; samples.len()]));
                row.1[column] += 100.0
                    * if depth == lineage.len() { clade.abundance } else { clade.own_abundance };
            }
        }
    }
    let mut rows = Vec::from_iter(rows);
    let sum = |percentages: &[f64]| percentages.iter().sum::<f64>();
    rows.sort_by(|((a, _), (_, one)), ((b, _), (_, other))| {
        a.cmp(b).then(sum(other).total_cmp(&sum(one)))
    });

    writeln!(output, "#seqsluice ddl-search")?;
    if let [(sample, profile)] = samples {
        writeln!(output, "#{} reads processed\n#SampleID\t{sample}", profile.reads)?;
        writeln!(output, "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species")?;
        if rows.is_empty() {
            writeln!(output, "UNCLASSIFIED\t-1\t100.00000\t")?;
        }
        return rows.iter().try_for_each(|((_, name), (ids, own))| {
            writeln!(output, "{name}\t{ids}\t{:.5}\t", own[0])
        });
    }
    writeln!(
        output,
        "clade_name{}",
        String::from_iter(samples.iter().map(|(sample, _)| format!("\t{sample}")))
    )?;
    for ((_, name), (_, percentages)) in rows {
        writeln!(
            output,
            "{name}{}",
            String::from_iter(percentages.iter().map(|own| format!("\t{own:.5}")))
        )?;
    }
    Ok(())
}

/// The name and the numbers of a lineage that is continued to `depth` ranks.
fn metaphlan_clade(lineage: &[Taxon], depth: usize) -> (String, String) {
    let unknown = lineage
        .last()
        .map_or("unclassified".into(), |above| format!("{}_unclassified", above.name));
    let name = |rank: usize| {
        let letter = if rank == 0 { 'k' } else { RANKS[rank] };
        let name = lineage.get(rank).map_or(&*unknown, |taxon| &taxon.name);
        format!("{letter}__{}", name.replace(|letter: char| !letter.is_alphanumeric(), "_"))
    };
    let id = |rank: usize| lineage.get(rank).map(|taxon| taxon.id.to_string()).unwrap_or_default();
    (path((0..depth).map(name)), path((0..depth).map(id)))
}

fn path(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts).join("|")
}

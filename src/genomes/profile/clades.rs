//! A profile summed by rank.

use std::collections::BTreeMap;

use super::Profile;
use super::taxonomy::Taxon;

/// The members that have one lineage, or one that starts with it.
#[derive(Clone, Copy, Default)]
pub struct Clade {
    /// Their share of the cells,
    pub abundance: f64,
    /// and that of the members whose lineage ends here.
    pub own_abundance: f64,
    /// Their reads, likewise.
    pub reads: u64,
    pub own_reads: u64,
}

/// Each clade by its lineage, which is empty for the root. In this order, a clade's parts follow it.
pub fn clades(profile: &Profile) -> BTreeMap<&[Taxon], Clade> {
    let mut clades = BTreeMap::from([(&[][..], Clade::default())]);
    let mut left = profile.reads;
    for member in &profile.members {
        let reads = left.min((member.sequence_abundance * profile.reads as f64).round() as u64);
        left -= reads;
        for depth in 0..=member.lineage.len() {
            let clade = clades.entry(&member.lineage[..depth]).or_default();
            (clade.abundance, clade.reads) =
                (clade.abundance + member.abundance, clade.reads + reads);
            if depth == member.lineage.len() {
                (clade.own_abundance, clade.own_reads) =
                    (clade.own_abundance + member.abundance, clade.own_reads + reads);
            }
        }
    }
    clades
}

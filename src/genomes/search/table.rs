//! The table of hits.

use super::job::{Query, Reporter};
use super::matches::{Similarity, similarities};
use super::row::{Row, millionths, ten_thousandths};
use super::{Database, Hit};

const COLUMNS: &str = "query\treference\tani\tani_low\tani_high\twkid\tquery_containment\treference_containment\t\
    evalue\tlower\tequal\thigher\tboth_empty\tquery_cardinality\treference_cardinality\t\
    query_aligned\treference_aligned\tdifferences\tsketch_ani";

#[derive(Clone, Copy)]
pub(super) struct Table;

impl Reporter for Table {
    type Item = u8;

    fn header(&self, database: &Database) -> Vec<u8> {
        format!("{COLUMNS}{}\n", database.label_column()).into()
    }

    fn add(&self, query: Query, hits: &[Hit], text: &mut Vec<u8>) {
        let Query { database, name, .. } = query;
        for (reference, similarity) in similarities(&query, hits) {
            let Similarity {
                ani,
                ani_interval: [low, high],
                log10_evalue,
                counts,
                cardinalities,
                sketch_ani,
                alignment,
            } = similarity;
            let mut row = Row(text);
            row.text(name);
            row.text(database.name(reference));
            for identity in [ani, low, high] {
                row.decimal::<4>(millionths(identity));
            }
            for share in [counts.wkid(), counts.query_containment(), counts.reference_containment()]
            {
                row.decimal::<6>(millionths(share));
            }
            row.evalue(log10_evalue);
            for count in [counts.lower, counts.equal, counts.higher, counts.both_empty] {
                row.integer(count.into());
            }
            cardinalities.into_iter().for_each(|cardinality| row.integer(cardinality));
            match alignment {
                Some(alignment) => {
                    for share in alignment.aligned_shares() {
                        row.decimal::<2>(ten_thousandths(share));
                    }
                    row.integer(alignment.differences);
                }
                None => row.text("NA\tNA\tNA"),
            }
            row.decimal::<4>(millionths(sketch_ani));
            database.label_cell(reference).inspect(|label| row.text(label));
            row.end();
        }
    }
}

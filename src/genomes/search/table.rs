//! The table of hits.

use super::job::{Query, Reporter};
use super::row::{Row, millionths};
use super::{Database, Hit};

const COLUMNS: &str = "query\treference\tani\tani_low\tani_high\twkid\tquery_containment\treference_containment\t\
    evalue\tlower\tequal\thigher\tboth_empty\tquery_cardinality\treference_cardinality";

pub(super) struct Table;

impl Table {
    pub fn header(database: &Database) -> String {
        format!("{COLUMNS}{}\n", database.label_column())
    }
}

impl Reporter for Table {
    type Item = u8;

    fn add(&self, query: Query, hits: &[Hit], text: &mut Vec<u8>) {
        if hits.is_empty() {
            return;
        }
        let Query { database, name, registers, candidates, .. } = query;
        let (k, scoring) = (database.settings().k, database.settings().scoring());
        let cardinality = scoring.cardinality(registers);
        for &Hit { reference, counts, .. } in hits {
            let reference = reference as usize;
            let cardinalities = [cardinality, database.cardinality(reference)];
            let [ani_low, ani_high] = counts.ani_interval(k, cardinality.min(cardinalities[1]));
            let mut row = Row(text);
            row.text(name);
            row.text(database.name(reference));
            for identity in [counts.ani(k), ani_low, ani_high] {
                row.decimal::<4>(millionths(identity));
            }
            for share in [counts.wkid(), counts.query_containment(), counts.reference_containment()]
            {
                row.decimal::<6>(millionths(share));
            }
            row.evalue(counts.log10_evalue(scoring, candidates));
            for count in [counts.lower, counts.equal, counts.higher, counts.both_empty] {
                row.integer(count.into());
            }
            cardinalities.into_iter().for_each(|cardinality| row.integer(cardinality));
            database.label(reference).inspect(|label| row.text(label));
            row.end();
        }
    }
}

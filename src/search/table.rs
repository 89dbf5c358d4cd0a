//! Ranks a query's hits, applies the thresholds, and writes the rows of the table.

use std::cmp::Reverse;

use super::{Criteria, Database, Hit};

pub const HEADER: &str = "query\treference\tani\tani_low\tani_high\twkid\tquery_containment\treference_containment\t\
    evalue\tlower\tequal\thigher\tboth_empty\tquery_cardinality\treference_cardinality\n";

/// Ratios are printed in millionths: six decimals, or four of a percentage.
const MILLION: f64 = 1e6;
/// Smaller E-values are printed as 0, since some readers of tables take them for text.
const LEAST_LOG10_EVALUE: f64 = -300.0;

pub struct Table<'a> {
    pub database: &'a Database,
    pub criteria: &'a Criteria,
    /// The references that each query could have matched.
    pub candidates: usize,
}

/// Sorts hits by query, then best first, then by reference.
pub fn rank(hits: &mut [Hit]) {
    // The bits of a positive float sort as it does.
    hits.sort_by_cached_key(|hit| (hit.query, Reverse(hit.counts.rank().to_bits()), hit.reference));
}

impl Table<'_> {
    /// Appends a row for each of one query's ranked `hits` that is to be reported, and calls
    /// `reported` with its reference.
    pub fn write_query(
        &self,
        name: &str,
        registers: &[u16],
        hits: &[Hit],
        text: &mut Vec<u8>,
        mut reported: impl FnMut(usize),
    ) {
        let Self { database, criteria, candidates } = *self;
        let (k, scoring) = (database.settings().k, database.settings().scoring());
        let cardinality = scoring.cardinality(registers);
        // The printed ANI decides, so that the table never contradicts the threshold.
        let is_close =
            |ani| criteria.min_ani.is_none_or(|least| millionths(ani) as f64 / 1e4 >= least);
        let most_log10_evalue = libm::log10(criteria.max_evalue);
        let passing = (hits.iter().map(|hit| (hit, hit.counts.ani(k))))
            .filter(|&(_, ani)| criteria.unfiltered || is_close(ani))
            .map(|(hit, ani)| (hit, ani, hit.counts.log10_evalue(scoring, candidates)))
            .filter(|&(.., log10_evalue)| criteria.unfiltered || log10_evalue <= most_log10_evalue);

        for (hit, ani, log10_evalue) in passing.take(criteria.top.map_or(usize::MAX, Into::into)) {
            let (reference, counts) = (hit.reference as usize, hit.counts);
            let [ani_low, ani_high] = counts.ani_interval(k);
            let mut row = Row(text);
            row.text(name);
            row.text(database.name(reference));
            for identity in [ani, ani_low, ani_high] {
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
            row.integer(cardinality);
            row.integer(database.cardinality(reference));
            row.end();
            reported(reference);
        }
    }
}

/// Rounds half up, as BBTools does.
fn millionths(ratio: f32) -> u64 {
    (f64::from(ratio) * MILLION + 0.5) as u64
}

/// Appends cells. `format!` would take most of the time of a search with many hits.
struct Row<'a>(&'a mut Vec<u8>);

impl Row<'_> {
    fn text(&mut self, text: &str) {
        self.0.extend(text.as_bytes());
        self.0.push(b'\t');
    }

    fn integer(&mut self, value: u64) {
        self.text(itoa::Buffer::new().format(value));
    }

    /// `value` divided by 10 to the power of `DECIMALS`.
    fn decimal<const DECIMALS: usize>(&mut self, mut value: u64) {
        let mut decimals = [0; DECIMALS];
        for digit in decimals.iter_mut().rev() {
            (*digit, value) = (b'0' + (value % 10) as u8, value / 10);
        }
        self.0.extend(itoa::Buffer::new().format(value).as_bytes());
        self.0.push(b'.');
        self.0.extend(decimals);
        self.0.push(b'\t');
    }

    /// Three significant digits, as in `1.23e-45`.
    fn evalue(&mut self, log10: f64) {
        if log10 < LEAST_LOG10_EVALUE {
            return self.text("0");
        }
        let exponent = log10.floor();
        let (digits, exponent) = match (100.0 * libm::exp10(log10 - exponent)).round() as u64 {
            1000 => (100, exponent + 1.0),
            digits => (digits, exponent),
        };
        self.decimal::<2>(digits);
        self.replace_tab(b'e');
        self.text(itoa::Buffer::new().format(exponent as i32));
    }

    fn end(mut self) {
        self.replace_tab(b'\n');
    }

    fn replace_tab(&mut self, byte: u8) {
        self.0.pop();
        self.0.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_print_as_the_standard_library_prints_them() {
        let mut rng = fastrand::Rng::with_seed(13);
        let random = (0..1000).map(|_| (rng.f32(), 310.0 * rng.f64() - 300.0));
        for (ratio, log10) in random.chain([(0.0, 0.0), (1.0, -1e-9), (0.999_999_9, 3.0)]) {
            let mut text = Vec::new();
            let mut row = Row(&mut text);
            row.decimal::<6>(millionths(ratio));
            row.evalue(log10);
            row.evalue(-300.1);
            row.end();
            assert_eq!(
                String::from_utf8(text).unwrap(),
                format!("{ratio:.6}\t{:.2e}\t0\n", 10f64.powf(log10))
            );
        }
    }
}

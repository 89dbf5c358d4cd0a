//! Judging each reference alone.

use std::cmp::Reverse;

use anyhow::Result;
use rayon::prelude::*;

use super::measure::{Measure, identity_of};
use super::survey::{Candidate, Survey};
use crate::genomes::search::Criteria;

/// A reference's sequence is read only if its registers leave more doubt of its identity than this,
const MAX_DOUBT: f64 = 0.01;
/// and it could be this alike.
const MIN_EXAMINED_ANI: f64 = 0.9;

/// A reference that lies inside a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub reference: usize,
    pub measure: Measure,
    pub log10_evalue: f64,
}

/// The hits, best first.
pub fn screen(survey: &Survey, criteria: &Criteria) -> Result<Vec<Hit>> {
    let (examined, gauge) = survey.examine_best(MIN_EXAMINED_ANI, 1)?;
    let measure = |candidate: &Candidate| {
        let &Candidate { reference, log10_evalue, ref estimate } = candidate;
        let [low, high] = estimate.interval.map(|share| identity_of(share, gauge.k));
        let measure = match examined.iter().find(|own| own.reference == reference) {
            Some(own) => gauge.measure(&own.lookup, &own.estimate),
            None if high - low > MAX_DOUBT && high >= MIN_EXAMINED_ANI => {
                let own = survey.examine(candidate)?;
                gauge.measure(&own.lookup, &own.estimate)
            }
            None => gauge.measure(&survey.registers(reference, |_| false), estimate),
        };
        Ok(Hit { reference, measure, log10_evalue })
    };
    let hits: Vec<Result<_>> = survey.candidates.par_iter().map(measure).collect();
    let mut hits = hits.into_iter().collect::<Result<Vec<_>>>()?;
    hits.retain(|hit| criteria.admits_ani(hit.measure.ani[0] as f32));
    // By the interval's low end: identity, weighed by the evidence for it. The bits of a positive float
    // sort as it does.
    hits.sort_by_key(|hit| Reverse(hit.measure.ani[1].to_bits()));
    hits.truncate(criteria.top.map_or(usize::MAX, Into::into));
    Ok(hits)
}

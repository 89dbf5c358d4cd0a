//! The slow, obvious filter that tests hold the others to.

use std::collections::{HashMap, HashSet};

use super::Rule;
use super::complexity::{LONGEST_UNIT, REPEAT_SCORE, REPEAT_SHARE, STRETCH_SHARE};
use crate::sequence::{canonical_kmers, code};

/// What is written of a single read or of two mates: their letters, or nothing.
pub fn filter(mates: &[&[u8]], list: &HashSet<u64>, k: u8, rule: &Rule) -> Option<Vec<Vec<u8>>> {
    let (mut windows, mut hits) = (0, 0);
    let all_count = rule.min_entropy == 0.0 || mates.iter().all(|letters| is_repeat(letters));
    let mut masked = Vec::from_iter(mates.iter().map(|letters| letters.to_vec()));
    for (letters, masked) in mates.iter().zip(&mut masked) {
        for (start, window) in letters.windows(k.into()).enumerate() {
            let Some(kmer) = canonical_kmers(window, k).next() else { continue };
            windows += 1;
            let is_complex = || entropy(window) >= rule.min_entropy - 1e-9 && !has_repeat(window);
            if list.contains(&kmer) && (all_count || is_complex()) {
                hits += 1;
                masked[start..start + window.len()].fill(b'N');
            }
        }
    }
    let matches = hits >= rule.threshold(k, list.len() as u64).hits_needed(windows);
    let unchanged = || mates.iter().map(|letters| letters.to_vec()).collect();
    rule.keeps(matches).then(|| if rule.mask && matches { masked } else { unchanged() })
}

/// The Shannon entropy of the overlapping 3-mers, over the most that so many could have.
fn entropy(window: &[u8]) -> f64 {
    let mut counts = HashMap::new();
    for letters in window.windows(3) {
        *counts.entry(Vec::from_iter(letters.iter().copied().map(code))).or_insert(0.0) += 1.0;
    }
    let total: f64 = counts.values().sum();
    let entropy: f64 = counts.values().map(|count| -(count / total) * (count / total).ln()).sum();
    if total > 1.0 { entropy / total.ln() } else { 1.0 }
}

fn has_repeat(window: &[u8]) -> bool {
    (1..=usize::from(LONGEST_UNIT)).any(|unit| {
        let score = |at: usize| if code(window[at]) == code(window[at - unit]) { 1 } else { -1 };
        let mut stretches =
            (unit..window.len()).flat_map(|end| (unit..=end).map(move |start| start..=end));
        stretches.any(|stretch| stretch.map(score).sum::<i32>() >= REPEAT_SCORE as i32)
    })
}

fn is_repeat(letters: &[u8]) -> bool {
    (1..=usize::from(LONGEST_UNIT)).any(|unit| {
        let equal = Vec::from_iter(
            letters.windows(unit + 1).map(|ends| ends[0].eq_ignore_ascii_case(&ends[unit])),
        );
        let reaches = |equal: &[bool], [part, whole]: [usize; 2]| {
            whole * equal.iter().filter(|&&own| own).count() >= part * equal.len()
        };
        reaches(&equal, REPEAT_SHARE)
            && equal.windows(STRETCH_SHARE[1]).all(|stretch| reaches(stretch, STRETCH_SHARE))
    })
}

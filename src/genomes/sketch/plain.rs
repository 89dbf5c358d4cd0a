//! The slow, obvious sketch, which tests hold the fast ones to.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Settings;
use crate::sequence::{canonical_kmers, hash};

/// The registers of `letters`.
pub fn registers(letters: &[u8], settings: &Settings) -> Vec<u16> {
    let winners = winners(unlisted_kmers(letters, settings), settings);
    winners.into_iter().map(|winner| winner.map_or(0, |(score, _)| score)).collect()
}

/// The extra bits of those registers.
pub fn extra_bits(letters: &[u8], settings: &Settings) -> Vec<u16> {
    let mut row = vec![0; settings.buckets];
    for hash in unlisted_kmers(letters, settings).map(|kmer| hash(kmer, settings.seed)) {
        let wide = &mut row[hash as usize % settings.buckets];
        *wide = settings.scoring().wide_score(hash).max(*wide);
    }
    row.into_iter().map(|wide| wide as u16).collect()
}

/// How often `letters` hold each k-mer that is not listed.
pub fn kmer_counts(letters: &[u8], settings: &Settings) -> HashMap<u64, u32> {
    let mut counts = HashMap::new();
    unlisted_kmers(letters, settings).for_each(|kmer| *counts.entry(kmer).or_default() += 1);
    counts
}

/// Each bucket's highest score among `kmers`, and the k-mer that has it and the smallest hash.
pub fn winners(kmers: impl Iterator<Item = u64>, settings: &Settings) -> Vec<Option<(u16, u64)>> {
    let mut winners = vec![None; settings.buckets];
    for kmer in kmers {
        let hash = hash(kmer, settings.seed);
        let winner = &mut winners[hash as usize % settings.buckets];
        *winner = Some((settings.scoring().score(hash), Reverse(hash), kmer)).max(*winner);
    }
    winners.into_iter().map(|winner| winner.map(|(score, _, kmer)| (score, kmer))).collect()
}

/// The k-mers of `letters` that are not listed, as often as they occur.
pub fn unlisted_kmers(letters: &[u8], settings: &Settings) -> impl Iterator<Item = u64> {
    let listed = settings.filter.list().map_or(&[][..], |list| list.kmers());
    canonical_kmers(letters, settings.k).filter(|kmer| listed.binary_search(kmer).is_err())
}

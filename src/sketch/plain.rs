//! The slow, obvious sketch, which tests hold the fast ones to.

use super::Settings;
use crate::kmer::{canonical_kmers, hash};

/// The registers of `letters`.
pub fn registers(letters: &[u8], settings: &Settings) -> Vec<u16> {
    let listed = settings.filter.list().map_or(&[][..], |list| list.kmers());
    let mut registers = vec![0; settings.buckets];
    for kmer in canonical_kmers(letters, settings.k) {
        if listed.binary_search(&kmer).is_err() {
            let hash = hash(kmer, settings.seed);
            let register = &mut registers[hash as usize % settings.buckets];
            *register = settings.scoring().score(hash).max(*register);
        }
    }
    registers
}

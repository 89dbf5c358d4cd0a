//! An *entry* is a suffix in a word. From the top it has a key to sort by, the suffix's position, and
//! the base before that.

/// Positions beyond 32 bits leave fewer.
pub const KEY_BITS: usize = 30;

#[derive(Clone, Copy)]
pub struct Layout {
    key_shift: usize,
    key_mask: u64,
}

impl Layout {
    pub fn for_text(len: usize) -> Self {
        let key_shift = 64 - KEY_BITS.min(len.leading_zeros() as usize / 2 * 2 - 2);
        Self { key_shift, key_mask: u64::MAX << key_shift }
    }

    pub fn key_bases(self) -> usize {
        (64 - self.key_shift) / 2
    }

    /// The key is the first of `bases`.
    #[inline(always)]
    pub fn entry(self, bases: u64, position: usize, before: u64) -> u64 {
        bases & self.key_mask | (position as u64) << 2 | before
    }

    #[inline(always)]
    pub fn with_key(self, entry: u64, key: usize) -> u64 {
        (key as u64) << self.key_shift | entry & !self.key_mask
    }

    #[inline(always)]
    pub fn key(self, entry: u64) -> usize {
        (entry >> self.key_shift) as usize
    }

    #[inline(always)]
    pub fn position(self, entry: u64) -> usize {
        (entry & !self.key_mask) as usize >> 2
    }

    #[inline(always)]
    pub fn before(self, entry: u64) -> u8 {
        entry as u8 & 3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_position_of_any_text_keeps_clear_of_the_key() {
        for len in (1..46).flat_map(|bits| [(1 << bits) - 1, 1 << bits]) {
            let layout = Layout::for_text(len);
            let entry = layout.entry(0, len, 3);
            assert_eq!(
                (layout.key(entry), layout.position(entry), layout.before(entry)),
                (0, len, 3)
            );
        }
    }
}

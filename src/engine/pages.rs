//! Memory on huge pages.

use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use super::os;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// At least `bytes` of zeros, on huge pages. The remainder that would not fill one is on small pages.
pub fn map(bytes: usize) -> io::Result<MmapMut> {
    // The kernel aligns only whole numbers of huge pages.
    let map = MmapMut::map_anon(bytes.max(1).next_multiple_of(HUGE_PAGE_BYTES))?;
    os::prefer_huge_pages(&map, bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES);
    Ok(map)
}

/// A vector on huge pages. With small ones, faults take most of the time of filling it, and misses
/// of the TLB most of the time of a random read.
pub struct Pages<T> {
    map: MmapMut,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub fn zeroed(len: usize) -> Self {
        Self::try_zeroed(len).expect("there is memory")
    }

    pub fn try_zeroed(len: usize) -> io::Result<Self> {
        Ok(Self { map: map(Self::bytes(len))?, len, items: PhantomData })
    }

    pub fn extend(&mut self, items: &[T]) {
        let (start, len) = (self.len, self.len + items.len());
        if len * size_of::<T>() > self.map.len() {
            // SAFETY: the map is anonymous.
            unsafe { os::grow(&mut self.map, Self::bytes(len + len / 2)) }
                .expect("there is memory");
        }
        self.len = len;
        self[start..].copy_from_slice(items);
    }

    fn bytes(len: usize) -> usize {
        (len * size_of::<T>()).max(1).next_multiple_of(HUGE_PAGE_BYTES)
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.len * size_of::<T>()])
    }
}

/// Zeros on huge pages or, if they would not fill one, on the heap.
pub enum Zeroed<T> {
    Small(Vec<T>),
    Large(Pages<T>),
}

impl<T: Pod> Zeroed<T> {
    pub fn new(len: usize) -> Self {
        match len * size_of::<T>() < HUGE_PAGE_BYTES {
            true => Self::Small(bytemuck::zeroed_vec(len)),
            false => Self::Large(Pages::zeroed(len)),
        }
    }
}

impl<T: Pod> Deref for Zeroed<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Small(items) => items,
            Self::Large(items) => items,
        }
    }
}

impl<T: Pod> DerefMut for Zeroed<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Small(items) => items,
            Self::Large(items) => items,
        }
    }
}

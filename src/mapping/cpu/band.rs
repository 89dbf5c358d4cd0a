//! Banded alignment of many reads at once, one in each 16-bit lane of a vector.
//!
//! The loops over lanes are written for the compiler to vectorise. Points are held times 32, which
//! leaves five bits to say which cell of a row has the most, and saturate at 0, which clips.

use bytemuck::{Pod, Zeroable};

use crate::mapping::MOST_BASES;
use crate::mapping::codes::{self, PER_WORD, UNKNOWN, VOID};
use crate::mapping::scoring::*;
use crate::mapping::search::Locus;
use crate::mapping::strand::Strand;
use crate::mapping::trace::position;

pub const LANES: usize = 32;
const POINT: u16 = 32;
const CODES_PER_LANE: usize = 4;

#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Lanes([u16; LANES]);

impl Lanes {
    #[inline(always)]
    fn each(of: impl Fn(usize) -> u16) -> Self {
        // A loop, since `array::from_fn` is too large to be sure of being inlined.
        let (mut lanes, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            (lanes[lane], lane) = (of(lane), lane + 1);
        }
        Self(lanes)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::each(|lane| self.0[lane].max(other.0[lane]))
    }

    #[inline(always)]
    fn less(self, points: u16) -> Self {
        Self::each(|lane| self.0[lane].saturating_sub(points * POINT))
    }
}

/// Among a row's cells with equal points, the nearest to the middle wins.
const PREFERENCE: [u16; BAND] = {
    let (mut preference, mut cell) = ([0; BAND], 0);
    while cell < BAND {
        let rank = 2 * cell.abs_diff(HALF_BAND) + (cell >= HALF_BAND) as usize;
        preference[cell] = POINT - rank as u16;
        cell += 1;
    }
    preference
};

/// The sequences in each lane, and reused buffers.
pub struct Bands {
    lens: Lanes,
    /// Four codes to a lane.
    reads: Vec<Lanes>,
    windows: Vec<Lanes>,
    /// For each position of the window: its code, and the least that any base loses there.
    columns: Vec<[Lanes; 2]>,
    /// For each cell, when tracing: the points of the best alignment that ends there without a gap.
    aligned: Vec<[Lanes; BAND]>,
    best: Lanes,
    best_base: Lanes,
    end_to_end: bool,
}

impl Bands {
    pub fn new(end_to_end: bool) -> Self {
        let zero = Lanes::zeroed();
        let quads = (MOST_BASES + BAND).next_multiple_of(PER_WORD) / CODES_PER_LANE;
        Self {
            lens: zero,
            reads: vec![zero; quads],
            windows: vec![zero; quads],
            columns: Vec::new(),
            aligned: Vec::new(),
            best: zero,
            best_base: zero,
            end_to_end,
        }
    }

    /// Completes the locus of each `chosen` item with the best alignment in its band.
    #[inline(always)]
    pub fn score<'a, T>(
        &mut self,
        genome: &[u64],
        items: &mut [T],
        chosen: &[u32],
        get: impl Fn(&mut T) -> (Strand<'a>, &mut Locus),
    ) {
        for group in chosen.chunks(LANES) {
            for (lane, &index) in group.iter().enumerate() {
                let (strand, locus) = get(&mut items[index as usize]);
                self.load(lane, strand, genome, locus);
            }
            self.align::<false>(group.len());
            for (lane, &index) in group.iter().enumerate() {
                self.report(lane, get(&mut items[index as usize]).1);
            }
        }
    }

    /// Puts a strand, and the band of `locus`, into `lane`.
    #[inline(always)]
    pub fn load(
        &mut self,
        lane: usize,
        Strand { words, len }: Strand,
        genome: &[u64],
        locus: &Locus,
    ) {
        let spread = |quads: &mut [Lanes; 4], word: u64| {
            for (index, quad) in quads.iter_mut().enumerate() {
                quad.0[lane % LANES] = (word >> (16 * index)) as u16;
            }
        };
        self.lens.0[lane] = len as u16;
        for (quads, &word) in
            self.reads.as_chunks_mut().0.iter_mut().zip(&words[..len.div_ceil(PER_WORD)])
        {
            spread(quads, word);
        }
        let first = position(locus, 0, 0);
        for (quads, column) in
            self.windows.as_chunks_mut().0.iter_mut().zip((0..len + BAND - 1).step_by(PER_WORD))
        {
            spread(quads, codes::from(genome, first + column));
        }
    }

    /// Aligns the first `lanes` lanes. With `TRACING`, keeps what [`aligned`](Self::aligned) gives.
    #[inline(always)]
    pub fn align<const TRACING: bool>(&mut self, lanes: usize) {
        let bases = usize::from(self.lens.0[..lanes].iter().copied().max().unwrap_or(0));
        self.columns.clear();
        for column in 0..bases + BAND - 1 {
            let codes = unpack(&self.windows, column);
            let is_void = |lane: usize| u16::from(codes.0[lane] == u16::from(VOID));
            self.columns.push([codes, Lanes::each(|lane| is_void(lane) * VOID_COST * POINT)]);
        }
        if TRACING && self.aligned.len() < bases {
            self.aligned.resize(bases, Zeroable::zeroed());
        }
        let zero = Lanes::zeroed();
        let (start, may_clip) = (END_POINTS + head_start(self.end_to_end), !self.end_to_end);
        let (mut above, mut inserting) = ([Lanes([start * POINT; LANES]); BAND], [zero; BAND + 1]);
        let (mut best, mut best_base) = (zero, zero);
        for (base, columns) in self.columns.windows(BAND).enumerate() {
            let read = unpack(&self.reads, base);
            let unequal_cost = Lanes::each(|lane| {
                POINT
                    * if read.0[lane] & u16::from(UNKNOWN) == 0 {
                        MISMATCH_COST
                    } else {
                        UNKNOWN_COST
                    }
            });
            let (mut deleting, mut most) = (zero, zero);
            for (cell, [codes, min_cost]) in columns.iter().enumerate() {
                let aligned = Lanes::each(|lane| {
                    let cost = unequal_cost.0[lane].max(min_cost.0[lane]);
                    let cost = if read.0[lane] == codes.0[lane] { 0 } else { cost };
                    above[cell].0[lane].wrapping_add(POINT).saturating_sub(cost)
                });
                let (opened, inserted) = (aligned.less(GAP_OPEN_COST + 1), inserting[cell + 1]);
                above[cell] = aligned.max(inserted).max(deleting);
                inserting[cell] = inserted.less(1).max(opened);
                deleting = deleting.less(1).max(opened);
                if TRACING {
                    self.aligned[base][cell] = aligned;
                } else {
                    most = most.max(Lanes::each(|lane| aligned.0[lane] | PREFERENCE[cell]));
                }
            }
            // Of rows with equal points, the last wins.
            let base = base as u16;
            for lane in 0..LANES {
                let is_last = base + 1 == self.lens.0[lane];
                let ended = most.0[lane].wrapping_add(u16::from(is_last) * END_POINTS * POINT);
                let may_end = is_last | (may_clip & (base < self.lens.0[lane]));
                let is_best = may_end & (ended | (POINT - 1) >= best.0[lane]);
                best.0[lane] = if is_best { ended } else { best.0[lane] };
                best_base.0[lane] = if is_best { base } else { best_base.0[lane] };
            }
        }
        (self.best, self.best_base) = (best, best_base);
    }

    /// Completes `locus` with the best alignment of `lane`.
    #[inline(always)]
    fn report(&self, lane: usize, locus: &mut Locus) {
        let (points, rank) = (self.best.0[lane] / POINT, POINT - self.best.0[lane] % POINT);
        let middle = HALF_BAND as u16;
        locus.points = points.saturating_sub(head_start(self.end_to_end));
        locus.last_base = self.best_base.0[lane];
        locus.last_cell = if rank % 2 == 1 { middle + rank / 2 } else { middle - rank / 2 };
    }

    #[inline(always)]
    pub fn aligned(&self, lane: usize, base: usize, cell: usize) -> u16 {
        self.aligned[base][cell].0[lane] / POINT
    }
}

#[inline(always)]
fn unpack(quads: &[Lanes], place: usize) -> Lanes {
    let (quad, shift) = (&quads[place / CODES_PER_LANE], place % CODES_PER_LANE * 4);
    Lanes::each(|lane| quad.0[lane] >> shift & 15)
}

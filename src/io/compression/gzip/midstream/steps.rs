//! The inner loop. Deflated bases are literals and short matches in no order that a processor can
//! guess, so each step takes both without a branch.

use std::hint::select_unpredictable;

use super::bits::{Bits, LOOK_AHEAD_BYTES, lowest, peek};
use super::codes::{Code, Codes, Span, fill};

const STEP_BITS: u8 = 11;
const DISTANCE_BITS: u8 = 9;
/// The symbols that are copied at once. Most matches are no longer.
const RUN: usize = 16;
/// More than a step, and a rare symbol after it, can write.
const SLACK: usize = 1024;

/// Up to two literals, and the length of the match after them if its word fits too.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Step {
    literals: [u16; 2],
    literal_count: u8,
    length: u8,
    word_bits: u8,
    /// With the length's extra bits.
    all_bits: u8,
}

#[derive(Clone, Copy)]
#[repr(align(4))]
struct Distance {
    base: u16,
    word_bits: u8,
    all_bits: u8,
}

impl Step {
    const EMPTY: Self =
        Self { literals: [0; 2], literal_count: 0, length: 0, word_bits: 0, all_bits: 0 };
    /// For a symbol that has no step. It passes for a long match, which saves a test.
    const RARE: Self = Self { length: u8::MAX, ..Self::EMPTY };
}

impl Distance {
    const RARE: Self = Self { base: 0, word_bits: 0, all_bits: 0 };
}

/// For a step without a match. It takes no bits, and copies from stores too old to be waited for.
static IDLE: [Distance; 1 << DISTANCE_BITS] = [Distance { base: 1024, ..Distance::RARE }; _];

/// By the next bits of the input.
pub struct Steps {
    steps: [Step; 1 << STEP_BITS],
    distances: [Distance; 1 << DISTANCE_BITS],
}

impl Steps {
    pub fn new() -> Self {
        Self { steps: [Step::RARE; _], distances: [Distance::RARE; _] }
    }

    pub fn set(&mut self, codes: &Codes) {
        *self = Self::new();
        self.extend(&codes.literals, Step::EMPTY, 0);
        for word in codes.distances.words.iter().take_while(|word| word.bits <= DISTANCE_BITS) {
            if let Some(Span { base, extra_bits }) = Span::of_distance(word.symbol) {
                let entry =
                    Distance { base, word_bits: word.bits, all_bits: word.bits + extra_bits };
                fill(&mut self.distances, word.value, word.bits, entry);
            }
        }
    }

    /// Enters all the steps that go on from `start`, whose bits are `prefix`.
    fn extend(&mut self, code: &Code, start: Step, prefix: u16) {
        for word in code.words.iter().take_while(|word| start.word_bits + word.bits <= STEP_BITS) {
            let (value, bits) =
                (prefix | word.value << start.word_bits, start.word_bits + word.bits);
            let mut step = Step { word_bits: bits, all_bits: bits, ..start };
            if word.symbol <= u8::MAX.into() && start.literal_count < 2 {
                step.literals[usize::from(start.literal_count)] = word.symbol;
                step.literal_count += 1;
                fill(&mut self.steps, value, bits, step);
                self.extend(code, step, value);
            } else if let Some(span) = Span::of_length(word.symbol)
                && let Ok(length) = span.base.try_into()
            {
                let all_bits = bits + span.extra_bits;
                fill(&mut self.steps, value, bits, Step { length, all_bits, ..step });
            }
        }
    }

    /// Decodes into `symbols` from `end` on, and returns their new end. Stops before a rare symbol,
    /// and near the end of either buffer.
    #[inline(always)]
    pub fn run(&self, bits: &mut Bits, symbols: &mut [u16], mut end: usize) -> usize {
        let input = &bits.buffer[..];
        // The bits before byte `next` that are yet to be used.
        let (mut next, mut count) = (bits.at / 8 + 7, 56 - bits.at % 8);
        let mut held = bits.peek();
        while next < input.len() - LOOK_AHEAD_BYTES && end < symbols.len() - SLACK {
            // What the last step left is enough for this look-up, which need not wait for the refill.
            let step = &self.steps[lowest(held, STEP_BITS) as usize];
            held |= peek(input, 8 * next) << count;
            (next, count) = (next + (63 - count) / 8, count | 56);
            let length =
                usize::from(step.length) + (lowest(held, step.all_bits) >> step.word_bits) as usize;
            let rest = held >> step.all_bits;
            let distances = select_unpredictable(step.length == 0, &IDLE, &self.distances);
            let far = &distances[lowest(rest, DISTANCE_BITS) as usize];
            let distance =
                usize::from(far.base) + (lowest(rest, far.all_bits) >> far.word_bits) as usize;

            symbols[end..end + 2].copy_from_slice(&step.literals);
            let start = end + usize::from(step.literal_count);
            if length <= distance.min(RUN) {
                copy_run(symbols, start, distance);
            } else if step.all_bits > 0 && distance > 0 {
                copy_match(symbols, start, length, distance);
            } else {
                break;
            }
            (end, held) = (start + length, rest >> far.all_bits);
            count -= usize::from(step.all_bits) + usize::from(far.all_bits);
        }
        bits.at = 8 * next - count;
        end
    }
}

#[inline(always)]
fn copy_run(symbols: &mut [u16], start: usize, distance: usize) {
    symbols.copy_within(start - distance..start - distance + RUN, start);
}

/// May write up to a [`RUN`] past the match.
#[inline(always)]
pub fn copy_match(symbols: &mut [u16], start: usize, length: usize, distance: usize) {
    let runs = (start..start + length).step_by(RUN);
    match distance {
        1 => {
            let repeated = [symbols[start - 1]; RUN];
            runs.for_each(|at| symbols[at..at + RUN].copy_from_slice(&repeated));
        }
        _ if distance < length.min(RUN) => {
            (start..start + length).for_each(|at| symbols[at] = symbols[at - distance])
        }
        _ => runs.for_each(|at| copy_run(symbols, at, distance)),
    }
}

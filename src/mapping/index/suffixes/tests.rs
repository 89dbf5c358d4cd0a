//! Holds the sorter to a plain sort, and on long repeats to what defines a suffix array.

use fastrand::Rng;

use super::text::PERIOD;
use super::*;

fn bases(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..4)).collect()
}

fn mutate(rng: &mut Rng, mut bases: Vec<u8>, changes: usize) -> Vec<u8> {
    for _ in 0..changes {
        let position = rng.usize(..bases.len());
        bases[position] = rng.u8(..4);
    }
    bases
}

/// The position of each row, from entries laid out for a text of `room` bases.
fn sorted(bases: &[u8], room: usize) -> Vec<usize> {
    let text = Text::pack(bases).unwrap();
    let mut suffixes = Suffixes::of(&text).unwrap();
    let (layout, whole_row, mut rows) = (Layout::for_text(room), suffixes.whole_row(), Vec::new());
    suffixes.sorter.layout = layout;
    let take = |entries: &[u64]| {
        assert_eq!(rows.len() % 100, 0);
        for &entry in entries {
            let position = layout.position(entry);
            assert_eq!(layout.before(entry), position.checked_sub(1).map_or(0, |at| bases[at]));
            rows.push(position);
        }
        Ok(())
    };
    suffixes.sort(100, take).unwrap();
    assert_eq!(rows[whole_row], 0);
    rows
}

/// Suffixes are in order if they are by their first base, and then by the row of the rest.
#[track_caller]
fn assert_in_order(bases: &[u8], rows: &[usize]) {
    let mut row_of = vec![None; bases.len() + 1];
    rows.iter().enumerate().for_each(|(row, &position)| row_of[position] = Some(row));
    assert!(rows.len() == row_of.len() && !row_of.contains(&None));
    let key = |&position: &usize| bases.get(position).map(|&base| (base, row_of[position + 1]));
    assert!(rows.is_sorted_by_key(key), "{} bases", bases.len());
}

#[test]
fn short_texts_of_few_letters_sort_as_slices_do() {
    let mut rng = Rng::with_seed(1);
    for len in (1..70).chain([PERIOD - 1, PERIOD, PERIOD + 1]) {
        let letters = [&[0][..], &[3], &[0, 0, 0, 0, 0, 0, 2], &[0, 1, 2, 3]][rng.usize(..4)];
        let bases = Vec::from_iter((0..len).map(|_| letters[rng.usize(..letters.len())]));
        let mut expected = Vec::from_iter(0..=len);
        expected.sort_by_key(|&start| &bases[start..]);
        assert_eq!(sorted(&bases, len), expected);
    }
}

#[test]
fn repeats_of_many_periods_are_in_order_whatever_the_width_of_positions() {
    let mut rng = Rng::with_seed(2);
    for case in 0..24 {
        let unit_len = [1, 2, 7, 64, 171, PERIOD, PERIOD + 64, 2 * PERIOD + 13][case % 8];
        let repeat = bases(&mut rng, unit_len).repeat(2 + 3 * PERIOD / unit_len);
        let repeat = mutate(&mut rng, repeat, [0, 2, 60][case / 8]);
        let (start, end) = (bases(&mut rng, case % 2 * 50), vec![0; case % 3 * 40]);
        let text = [&start[..], &repeat, &start, &repeat[..PERIOD + case], &end].concat();
        assert_in_order(&text, &sorted(&text, [text.len(), 1 << 32, 1 << 45][rng.usize(..3)]));
    }
}

#[test]
fn buckets_of_every_size_are_in_order() {
    let mut rng = Rng::with_seed(3);
    let mostly_as = mutate(&mut rng, vec![0; 600_000], 4000);
    for text in [bases(&mut rng, 300_000), mostly_as] {
        assert_in_order(&text, &sorted(&text, text.len()));
    }
}

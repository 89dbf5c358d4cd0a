use fastrand::Rng;

use super::*;
use crate::simulate;

#[test]
fn the_stored_form_does_not_depend_on_the_pieces_and_gives_the_stretches_back() {
    let mut rng = Rng::with_seed(21);
    for length in [0, 1, 32, 33, 64, 700, 3000, 20_000, 32 * BLOCK_WORDS + 4000] {
        let mut letters = simulate::bases(&mut rng, length);
        for _ in 0..length.min(rng.usize(..20)) {
            letters[rng.usize(..length)..]
                .iter_mut()
                .take(rng.usize(..3) * 400 + 1)
                .for_each(|letter| *letter = b'N');
        }
        let whole = simulate::assembly(&letters);
        let expected = letters.split(|&letter| letter == b'N').filter(|run| !run.is_empty());
        assert!(whole.stretches().unwrap().iter().eq(expected));

        let mut cuts = Vec::from_iter((0..9).map(|_| rng.usize(..=length)).chain([0, length]));
        cuts.sort_unstable();
        let pieces = cuts.windows(2).map(|cuts| simulate::assembly(&letters[cuts[0]..cuts[1]]));
        let joined = pieces.fold(Assembly::default(), |all, piece| all.join(&piece).unwrap());
        let (mut stored, mut rejoined) = (Vec::new(), Vec::new());
        let checksum = whole.write(&mut stored).unwrap();
        assert_eq!(joined.write(&mut rejoined).unwrap(), checksum);
        assert!(stored == rejoined && joined.shape() == whole.shape());
        assert!(joined.stretches().unwrap() == whole.stretches().unwrap());

        let (read, found) = Assembly::read(&mut &stored[..], whole.shape(), true).unwrap();
        assert_eq!(found, crc32fast::hash(&stored));
        assert!(read.unwrap().stretches().unwrap() == whole.stretches().unwrap());
    }
}

#[test]
fn nothing_longer_than_the_limit_is_joined() {
    let shape = Shape { bases: Assembly::MAX_BASES - 3, stretches: 1 };
    let long = Assembly::in_file(Path::new("unread").into(), 0, shape, 0);
    assert!(long.clone().join(&simulate::assembly(b"ACG")).is_some());
    assert!(long.join(&simulate::assembly(b"ACGT")).is_none());
}

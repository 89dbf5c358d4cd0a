//! Two mates: where to seek each beside the other, which places they take together, and how sure those are.
//!
//! The points of two places are the sum of their own, less a cost for their insert. All of this runs on the
//! host for either back end, on the few places that each search has kept.

use super::index::Contigs;
use super::inserts::{Inserts, ReadStart};
use super::placement::Placement;
use super::quality::{Evidence, Unseen};
use super::scoring::{HALF_BAND, MIN_SCORE};
use super::search::{KEPT, Locus, Search};
use super::strand::Read;
use super::window::Window;
use crate::sequence::hash;

/// What it costs not to be a proper pair, as in BWA-MEM.
const DISCORDANT_COST: i32 = 17;
/// A pair of places that falls this far short of the best no longer matters.
const SAFE_LEAD: i32 = 12;
/// A mate under this mapping quality is worth the last pass.
const SURE_QUALITY: u8 = 25;

/// The mates in hand. Its buffers serve one pair after another.
pub struct Pair<'a> {
    inserts: &'a Inserts,
    contigs: &'a Contigs,
    mates: [Mate; 2],
    /// Every choice of a place for each, and the best.
    choices: Vec<Choice>,
    best: Choice,
    rivals: Vec<i32>,
}

#[derive(Default)]
struct Mate {
    /// In its batch.
    index: usize,
    read: Read,
    /// Distinct. If none was found, there is one without points.
    places: Vec<Locus>,
    /// The most points that any other place can have,
    max_other: i32,
    /// what the best of them is likely to have,
    likely_other: i32,
    /// and how often the number of those doubles.
    doublings: i32,
}

#[derive(Clone, Copy, Default)]
struct Choice {
    places: [usize; 2],
    points: i32,
    is_proper: bool,
}

impl Mate {
    #[inline]
    fn load(&mut self, index: usize, read: &Read, search: &Search, windows: &[Window]) {
        let (unseen, crowd) = (search.unseen_points(read), search.crowd(read));
        let [rival, last] = [1, KEPT - 1].map(|rank| i32::from(search.kept[rank].points));
        (self.index, self.read, self.doublings) = (index, *read, crowd.doublings);
        self.max_other = unseen.max(last);
        // The search of a repeat ends before it has seen every copy.
        self.likely_other = crowd.points.max(last).max(rival.min(unseen));

        self.places.clear();
        self.places.push(search.kept[0]);
        for locus in search.kept[1..].iter().take_while(|locus| locus.points > 0) {
            self.places.push(*locus);
        }
        if !windows.is_empty() {
            self.add_found(windows);
        }
    }

    fn add_found(&mut self, windows: &[Window]) {
        let (index, read) = (self.index, &self.read);
        let own = windows.iter().filter(|window| window.read as usize == index);
        for found in own.flat_map(|window| window.found).filter(|found| found.points > 0) {
            let is_same =
                |place: &&mut Locus| place.points == 0 || place.is_same_place(&found, read);
            match self.places.iter_mut().find(is_same) {
                Some(place) if found.points > place.points => *place = found,
                Some(_) => {}
                None => self.places.push(found),
            }
        }
    }

    fn start(&self, place: &Locus) -> ReadStart {
        ReadStart::of(place.diagonal() - HALF_BAND as u64, self.read.len(), place.strand != 0)
    }
}

impl<'a> Pair<'a> {
    pub fn new(inserts: &'a Inserts, contigs: &'a Contigs) -> Self {
        let (mates, choices, best, rivals) = Default::default();
        Self { inserts, contigs, mates, choices, best, rivals }
    }

    /// Takes up the reads at `first` and after it, with what was found in their `windows`, and chooses their places.
    pub fn load(&mut self, first: usize, reads: &[Read], searches: &[Search], windows: &[Window]) {
        for (index, mate) in (first..).zip(&mut self.mates) {
            mate.load(index, &reads[index], &searches[index], windows);
        }
        let [own, other] = &self.mates;
        // Ties go by a hash, so that the pairs of a repeat spread over its copies.
        let luck = |Choice { places, .. }: Choice| {
            let lucky = hash(own.places[places[0]].diagonal(), own.read.key);
            hash(other.places[places[1]].diagonal(), other.read.key ^ lucky)
        };
        self.choices.clear();
        for place in 0..own.places.len() {
            for other_place in 0..other.places.len() {
                self.choices.push(self.choice([place, other_place]));
            }
        }
        let better =
            |a: &Choice, b: &Choice| a.points.cmp(&b.points).then_with(|| luck(*a).cmp(&luck(*b)));
        self.best = self.choices.iter().copied().max_by(better).expect("each mate has a place");
    }

    /// Adds the windows in which a mate could have a place that matters.
    pub fn add_windows(&self, windows: &mut Vec<Window>) {
        for mate in (0..2).filter(|&mate| self.mates[mate].read.len > 0) {
            let (own, other) = (&self.mates[mate], &self.mates[1 - mate]);
            for (place, anchor) in other.places.iter().enumerate() {
                let matters = anchor.points >= MIN_SCORE
                    && i32::from(anchor.points) + own.max_other + SAFE_LEAD > self.best.points;
                let is_clear_partner = |choice: Choice| {
                    let points = i32::from(own.places[choice.places[mate]].points);
                    // In a short tandem repeat, the seeds may have shown only a shifted copy.
                    choice.is_proper
                        && points >= own.likely_other + SAFE_LEAD
                        && points > own.max_other
                };
                if matters && !self.choices(1 - mate, place).any(is_clear_partner) {
                    windows.extend(self.window(mate, anchor));
                }
            }
        }
    }

    /// Whether the pair is proper, and leads every pair of places that has not been found by `lead`.
    pub fn is_settled(&self, lead: i32) -> bool {
        let [own, other] = [0, 1].map(|mate| i32::from(self.place(mate).points));
        let [max_own, max_other] = self.mates.each_ref().map(|mate| mate.max_other);
        self.best.is_proper
            && self.best.points >= max_own + max_other + lead
            && self.best.points >= (max_own + other).max(own + max_other) - DISCORDANT_COST
    }

    /// Whether a mate has a place, but not a sure one.
    pub fn is_in_doubt(&mut self) -> bool {
        (0..2)
            .map(|mate| self.placement(mate))
            .any(|own| own.is_mapped() && own.quality() < SURE_QUALITY)
    }

    /// The chosen place of mate 0 or 1.
    pub fn place(&self, mate: usize) -> &Locus {
        &self.mates[mate].places[self.best.places[mate]]
    }

    /// Its other places.
    pub fn other_places(&self, mate: usize) -> impl Iterator<Item = &Locus> {
        let chosen = self.best.places[mate];
        self.mates[mate]
            .places
            .iter()
            .enumerate()
            .filter(move |own| own.0 != chosen)
            .map(|own| own.1)
    }

    /// Its result, still without a trace.
    pub fn placement(&mut self, mate: usize) -> Placement {
        let mut rivals = std::mem::take(&mut self.rivals);
        let (own, other, best) = (&self.mates[mate], &self.mates[1 - mate], self.best);
        let most = |place| self.choices(mate, place).map(|choice| choice.points).max();
        rivals.clear();
        rivals.extend(
            (0..own.places.len()).filter(|&place| place != best.places[mate]).flat_map(most),
        );

        // Beside each place of its mate it has been sought. So elsewhere it is alone, or both have moved.
        let others_best =
            other.places.iter().map(|place| i32::from(place.points)).max().unwrap_or(0);
        let alone = others_best - DISCORDANT_COST;
        let moved = other.likely_other + own.doublings.min(other.doublings);
        let unseen = match best.is_proper {
            true => {
                let lost = i32::from(own.read.max_points + other.read.max_points) - best.points;
                let diverges = 12 * lost / i32::from(own.read.len + other.read.len);
                Unseen::InPair { likely: own.likely_other + alone.max(moved), diverges }
            }
            false => Unseen::Alone {
                likely: own.likely_other + own.doublings + alone,
                most: own.max_other + alone,
            },
        };
        let evidence = Evidence { points: best.points, rivals: &rivals, unseen };
        let rival_points = self.other_places(mate).map(|place| place.points).max().unwrap_or(0);
        let placement = evidence.placement(self.place(mate), rival_points);
        self.rivals = rivals;
        Placement { is_proper: best.is_proper, ..placement }
    }

    /// Those in which mate 0 or 1 is at this `place` of its own.
    fn choices(&self, mate: usize, place: usize) -> impl Iterator<Item = Choice> {
        let seconds = self.mates[1].places.len();
        let (first, step) = if mate == 0 { (place * seconds, 1) } else { (place, seconds) };
        (0..self.mates[1 - mate].places.len()).map(move |other| self.choices[first + other * step])
    }

    #[inline]
    fn choice(&self, places: [usize; 2]) -> Choice {
        let [own, other] = [0, 1].map(|mate| &self.mates[mate].places[places[mate]]);
        let cost = (own.points.min(other.points) >= MIN_SCORE)
            .then(|| self.inserts.cost([self.mates[0].start(own), self.mates[1].start(other)]))
            .flatten()
            .filter(|_| self.contigs.around(own.end()).contains(&other.end()));
        let points = i32::from(own.points + other.points) - cost.unwrap_or(DISCORDANT_COST);
        Choice { places, points, is_proper: cost.is_some() }
    }

    /// Where `mate` has to lie for a proper pair with the other at `anchor`, as far as that touches its contig.
    fn window(&self, mate: usize, anchor: &Locus) -> Option<Window> {
        let (own, other) = (&self.mates[mate], &self.mates[1 - mate]);
        let starts = self.inserts.expect(mate, other.start(anchor));
        let (len, is_reverse) = (own.read.len() as i64, starts[0].is_reverse);
        let [near, usual, far] =
            starts.map(|start| start.position - if is_reverse { len } else { 0 });
        let contig = self.contigs.around(anchor.end());
        let first = near.min(far).max(contig.start as i64 + 1 - len);
        let last = near.max(far).min(contig.end as i64 - 1);
        (first <= last && !contig.is_empty()).then(|| Window {
            first: first as u64,
            starts: (last - first + 1) as u32,
            expected: (usual.clamp(first, last) - first) as u32,
            read: own.index as u32,
            strand: is_reverse.into(),
            ..Window::default()
        })
    }
}

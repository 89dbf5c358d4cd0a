//! The counts in a reference's cells, less what chance has put there.
//!
//! A cell shows the higher of its own k-mer's count and chance's. So the share of the cells with a count
//! under t, over the share in which chance stays under t, is the share of the k-mers that were read fewer times.

use super::chance::{Chance, WIDTHS};
use super::lookup::Lookup;
use super::presence::{Presence, Tally};
use super::sighting::PLACES;

pub struct Evidence<'a> {
    chance: &'a Chance,
    groups: Vec<Group>,
    /// The sum over the cells.
    weight: f64,
    /// The share of the k-mers that were read.
    pub containment: f64,
    /// The cells that would be empty if the sample lacked their k-mer.
    pub informative: f64,
}

/// The cells of one width.
pub struct Group {
    width: u8,
    cells: f64,
    /// Of each. It is the inverse of the variance that their occupancy has.
    weight: f64,
    /// How many have a count under each, up to the highest.
    under_count: Vec<u32>,
    /// How many have each number of fragments on the two strands, unless none does.
    by_fragments: Vec<([u8; 2], f64)>,
    /// The inverse of [`Chance::fragments_under`].
    scales: [f64; PLACES + 2],
}

#[derive(Clone, Copy)]
pub struct Mean {
    pub value: f64,
    pub variance: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(lookup: &Lookup, chance: &'a Chance) -> Self {
        let widths =
            Vec::from_iter((0..WIDTHS as u8).filter(|&width| lookup.cells[usize::from(width)] > 0));
        let mut groups =
            Vec::from_iter(widths.iter().map(|&width| Group::new(lookup, width, chance)));
        let tally = |group: &Group| {
            let (by_chance, cells) = (chance.occupied(group.width), group.cells as u32);
            Tally { by_chance, cells, found: cells - group.under(1) as u32 }
        };
        let containment = Presence::new(&Vec::from_iter(groups.iter().map(tally))).containment;
        for group in &mut groups {
            group.weight =
                (chance.occupied(group.width) / chance.empty(group.width) + containment).recip();
        }
        let weight = groups.iter().map(|group| group.cells * group.weight).sum();
        let informative = groups.iter().map(|group| group.cells * chance.empty(group.width)).sum();
        Self { chance, groups, weight, containment, informative }
    }

    /// The share of the k-mers that were read `times` or more, duplicates included.
    pub fn read_at_least(&self, times: usize) -> Mean {
        let parts = || {
            self.groups.iter().map(|group| {
                let scale = self.chance.count_under(group.width, times).recip();
                (group.weight / self.weight, group.cells, group.under(times), scale)
            })
        };
        let value =
            parts().map(|(weight, cells, under, scale)| weight * (cells - under * scale)).sum();
        let scatter = |(weight, cells, under, scale): (f64, f64, f64, f64)| {
            square(weight)
                * (under * square(1.0 - scale - value) + (cells - under) * square(1.0 - value))
        };
        Mean { value, variance: parts().map(scatter).sum() }
    }

    /// The highest count that this share of the k-mers reaches, or 1.
    pub fn count_reached_by(&self, share: f64) -> usize {
        let highest = self.groups.iter().map(|group| group.under_count.len()).max().unwrap_or(1);
        let (mut reached, mut beyond) = (1, highest + 1);
        while reached + 1 < beyond {
            match reached.midpoint(beyond) {
                middle if self.read_at_least(middle).value >= share => reached = middle,
                middle => beyond = middle,
            }
        }
        reached
    }

    /// The weighted mean, over the cells and their two strands, of a function of the fragments.
    pub fn mean(&self, of_strand: impl Fn(&Group, u8) -> f64) -> Mean {
        let mut terms = Vec::new();
        for group in &self.groups {
            let values: [f64; PLACES + 1] = std::array::from_fn(|own| of_strand(group, own as u8));
            let term = |&(strands, cells): &([u8; 2], f64)| {
                let [one, other] = strands.map(|own| values[usize::from(own)]);
                (group.weight / self.weight, cells, one.midpoint(other))
            };
            terms.extend(group.by_fragments.iter().map(term));
        }
        let value = terms.iter().map(|(weight, cells, own)| weight * cells * own).sum();
        let scatter =
            |&(weight, cells, own): &(f64, f64, f64)| cells * square(weight * (own - value));
        Mean { value, variance: terms.iter().map(scatter).sum() }
    }
}

impl Group {
    fn new(lookup: &Lookup, width: u8, chance: &Chance) -> Self {
        let (mut under_count, mut joint) = (vec![0; 2], [[0u32; PLACES + 1]; PLACES + 1]);
        for found in lookup.found.iter().filter(|found| found.width == width) {
            let (count, [one, other]) =
                (usize::from(found.count), found.fragments.map(usize::from));
            if count + 1 >= under_count.len() {
                under_count.resize(count + 2, 0);
            }
            under_count[count + 1] += 1;
            joint[one][other] += 1;
        }
        let cells = lookup.cells[usize::from(width)];
        joint[0][0] = cells - under_count.iter().sum::<u32>();
        under_count[1] = joint[0][0];
        (1..under_count.len()).for_each(|count| under_count[count] += under_count[count - 1]);
        let row = |(one, row): (u8, [u32; PLACES + 1])| {
            (0..)
                .zip(row)
                .filter(|&(_, cells)| cells > 0)
                .map(move |(other, cells)| ([one, other], cells.into()))
        };
        let by_fragments = (0..).zip(joint).flat_map(row).collect();
        let scales = std::array::from_fn(|least| chance.fragments_under(width, least).recip());
        Self { width, cells: cells.into(), weight: 0.0, under_count, by_fragments, scales }
    }

    fn under(&self, count: usize) -> f64 {
        self.under_count.get(count).map_or(self.cells, |&cells| cells.into())
    }

    /// Of a strand that shows `fragments`: a value whose mean is the chance that the cell's own k-mer has
    /// `least` or more.
    pub fn at_least(&self, least: usize, fragments: u8) -> f64 {
        if usize::from(fragments) < least { 1.0 - self.scales[least] } else { 1.0 }
    }

    /// The same for exactly `own`.
    pub fn exactly(&self, own: usize, fragments: u8) -> f64 {
        self.at_least(own, fragments) - self.at_least(own + 1, fragments)
    }
}

/// `powi` may round differently from one machine to the next.
pub fn square(x: f64) -> f64 {
    x * x
}

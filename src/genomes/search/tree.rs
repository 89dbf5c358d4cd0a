//! A tree by neighbour joining (Saitou and Nei 1987), in Newick's format.
//!
//! A step joins the pair with the least d(i, j) - u(i) - u(j), where u is a node's sum of distances over
//! n - 2. Each node keeps a bound on its best pair, so that a step scans few rows of the matrix.

use std::io::{self, Write};

use super::Hit;
use super::job::{Query, Reporter};
use super::matrix::{MAX_DISTANCE, distances};
use crate::engine::pages::Pages;

/// The matrix takes 4 bytes for each ordered pair: 10 GB at this many.
pub const MAX_LEAVES: usize = 50_000;

/// Two genomes, and their distance in millionths.
pub type Edge = [u32; 3];

/// Reports each hit as an [`Edge`].
pub struct Edges;

impl Reporter for Edges {
    type Item = Edge;

    fn add(&self, query: Query, hits: &[Hit], edges: &mut Vec<Edge>) {
        edges.extend(
            distances(&query, hits)
                .map(|(other, distance)| [query.index as u32, other as u32, distance as u32]),
        );
    }
}

/// A node's number and the length of the branch above it. The leaves come first.
type Branch = (usize, f32);

/// The nodes that are still to be joined, in the first rows and columns of a matrix.
pub struct Joining {
    leaves: usize,
    distances: Pages<f32>,
    nodes: Vec<Node>,
    /// Those of each node past the leaves.
    children: Vec<Vec<Branch>>,
}

#[derive(Clone, Copy)]
struct Node {
    number: usize,
    sum: f64,
    /// At most the least d(i, j) - u(j) of its row.
    bound: f64,
}

impl Joining {
    /// No pair is a hit yet.
    pub fn new(leaves: usize) -> io::Result<Self> {
        let mut distances = Pages::try_zeroed(leaves * leaves)?;
        distances.fill(MAX_DISTANCE as f32);
        distances.iter_mut().step_by(leaves + 1).for_each(|own| *own = 0.0);
        Ok(Self { leaves, distances, nodes: Vec::new(), children: Vec::new() })
    }

    pub fn add(&mut self, edges: &[Edge]) {
        edges
            .iter()
            .for_each(|&[a, b, distance]| self.set(a as usize, b as usize, distance as f32));
    }

    /// Joins all, and writes the tree with these `names`. Its root has three children.
    pub fn write(mut self, names: &[String], output: &mut impl Write) -> io::Result<()> {
        self.join_all();
        enum Step {
            Visit(usize),
            Length(f32),
            Mark(&'static str),
        }
        // Not by recursion, since a tree can be as deep as it has leaves.
        let mut steps = vec![Step::Mark(";\n"), Step::Visit(self.leaves + self.children.len() - 1)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(leaf) if leaf < self.leaves => write!(output, "{}", names[leaf])?,
                Step::Visit(node) => {
                    write!(output, "(")?;
                    steps.push(Step::Mark(")"));
                    for (index, &(child, length)) in
                        self.children[node - self.leaves].iter().enumerate().rev()
                    {
                        steps.extend([Step::Length(length), Step::Visit(child)]);
                        steps.extend((index > 0).then_some(Step::Mark(",")));
                    }
                }
                // Distances that no tree fits can make a length negative, which many readers refuse.
                Step::Length(length) => write!(
                    output,
                    ":{:.7}",
                    if length > 0.0 { f64::from(length) / 1e6 } else { 0.0 }
                )?,
                Step::Mark(mark) => write!(output, "{mark}")?,
            }
        }
        Ok(())
    }

    fn join_all(&mut self) {
        let node = |number| {
            let row = &self.distances[number * self.leaves..][..self.leaves];
            Node { number, sum: row.iter().copied().map(f64::from).sum(), bound: f64::MIN }
        };
        self.nodes = (0..self.leaves).map(node).collect();
        while self.nodes.len() > 3 {
            let (a, b) = self.closest_pair();
            self.join(a.min(b), a.max(b));
        }
        // The last three meet in one point, and two in the middle.
        let (count, half_total) =
            (self.nodes.len(), self.nodes.iter().map(|node| node.sum).sum::<f64>() / 4.0);
        let branch = |node: &Node| {
            (node.number, (if count == 3 { node.sum - half_total } else { half_total }) as f32)
        };
        self.children.push(self.nodes.iter().map(branch).collect());
    }

    fn means(&self) -> Vec<f64> {
        let scale = 1.0 / (self.nodes.len() - 2) as f64;
        self.nodes.iter().map(|node| node.sum * scale).collect()
    }

    fn closest_pair(&mut self) -> (usize, usize) {
        let means = self.means();
        let bound = |nodes: &[Node], row: usize| nodes[row].bound - means[row];
        let rows = 0..means.len();
        let likeliest =
            rows.clone().min_by(|&a, &b| bound(&self.nodes, a).total_cmp(&bound(&self.nodes, b)));
        let (mut least, mut best_row) = (f64::MAX, 0);
        for row in likeliest.into_iter().chain(rows) {
            if bound(&self.nodes, row) < least {
                let own = &self.distances[row * self.leaves..][..means.len()];
                let parts = [0..row, row + 1..means.len()]
                    .map(|part| least_difference(&own[part.clone()], &means[part]));
                self.nodes[row].bound = parts[0].min(parts[1]);
                if bound(&self.nodes, row) < least {
                    (least, best_row) = (bound(&self.nodes, row), row);
                }
            }
        }
        let is_best = |&column: &usize| {
            column != best_row
                && f64::from(self.get(best_row, column)) - means[column]
                    == self.nodes[best_row].bound
        };
        (best_row, (0..means.len()).find(is_best).expect("the row has its minimum"))
    }

    /// The parent takes the place of `a`, and the last node that of `b`.
    fn join(&mut self, a: usize, b: usize) {
        let (mut before, between) = (self.means(), self.get(a, b));
        let to_a = (between + (before[a] - before[b]) as f32) / 2.0;
        self.children
            .push(vec![(self.nodes[a].number, to_a), (self.nodes[b].number, between - to_a)]);
        let mut parent =
            Node { number: self.leaves + self.children.len() - 1, sum: 0.0, bound: f64::MIN };
        for other in (0..self.nodes.len()).filter(|&other| other != a && other != b) {
            let (from_a, from_b) = (self.get(a, other), self.get(b, other));
            let distance = (from_a + from_b - between) / 2.0;
            self.nodes[other].sum += f64::from(distance) - f64::from(from_a) - f64::from(from_b);
            parent.sum += f64::from(distance);
            self.set(a, other, distance);
        }
        self.nodes[a] = parent;
        self.nodes.swap_remove(b);
        before.swap_remove(b);
        let last = self.nodes.len();
        for other in (0..last).filter(|&other| other != b && b < last) {
            self.set(b, other, self.get(last, other));
        }

        let after = self.means();
        let rise = (0..last)
            .filter(|&node| node != a)
            .map(|node| after[node] - before[node])
            .fold(f64::MIN, f64::max);
        for other in (0..last).filter(|&other| other != a) {
            let to_parent = f64::from(self.get(a, other)) - after[a];
            self.nodes[other].bound = to_parent.min(self.nodes[other].bound - rise);
        }
    }

    fn get(&self, row: usize, column: usize) -> f32 {
        self.distances[row * self.leaves + column]
    }

    fn set(&mut self, a: usize, b: usize, distance: f32) {
        self.distances[a * self.leaves + b] = distance;
        self.distances[b * self.leaves + a] = distance;
    }
}

/// The least distance less its mean. Several minima side by side let the loop be vectorised.
fn least_difference(distances: &[f32], means: &[f64]) -> f64 {
    let mut least = [f64::MAX; 8];
    let mut lower = |distances: &[f32], means: &[f64]| {
        for ((least, &distance), mean) in least.iter_mut().zip(distances).zip(means) {
            let own = f64::from(distance) - mean;
            *least = if own < *least { own } else { *least };
        }
    };
    let (distances, means) = (distances.as_chunks::<8>(), means.as_chunks::<8>());
    distances.0.iter().zip(means.0).for_each(|(distances, means)| lower(distances, means));
    lower(distances.1, means.1);
    least.into_iter().fold(f64::MAX, f64::min)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;

    fn joining(leaves: usize, mut distance: impl FnMut(usize, usize) -> u32) -> Joining {
        let mut joining = Joining::new(leaves).unwrap();
        for (a, b) in (0..leaves).flat_map(|a| (0..a).map(move |b| (a, b))) {
            joining.add(&[[a as u32, b as u32, distance(a, b)]]);
        }
        joining
    }

    fn newick(joining: Joining) -> String {
        let mut text = Vec::new();
        joining.write(&["a", "b", "c", "d", "e"].map(String::from), &mut text).unwrap();
        String::from_utf8(text).unwrap().replace("0.00000", "")
    }

    #[test]
    fn an_additive_matrix_gives_its_tree_and_any_number_of_leaves_gives_one() {
        let lower = [&[][..], &[5], &[9, 9], &[8, 8, 6], &[7, 7, 5, 2]];
        let tree = |leaves| newick(joining(leaves, |a, b| lower[a][b]));
        assert_eq!(tree(0), "();\n");
        assert_eq!(tree(1), "(a:00);\n");
        assert_eq!(tree(2), "(a:25,b:25);\n");
        assert_eq!(tree(3), "(a:25,b:25,c:65);\n");
        assert_eq!(tree(4), "((a:25,b:25):30,d:25,c:35);\n");
    }

    #[test]
    fn each_step_joins_the_pair_that_a_full_scan_would() {
        let mut rng = Rng::with_seed(41);
        let mut own = joining(90, |a, b| {
            if a % 7 == b % 7 {
                rng.u32(..50_000)
            } else {
                250_000 - rng.u32(..2) * rng.u32(..60_000)
            }
        });
        let node = |number| Node {
            number,
            sum: (0..90).map(|other| f64::from(own.get(number, other))).sum(),
            bound: f64::MIN,
        };
        own.nodes = (0..90).map(node).collect();
        while let count @ 4.. = own.nodes.len() {
            let (a, b) = own.closest_pair();
            let mean = |row| {
                (0..count)
                    .filter(|&other| other != row)
                    .map(|other| f64::from(own.get(row, other)))
                    .sum::<f64>()
                    / (count - 2) as f64
            };
            let criterion = |a, b| f64::from(own.get(a, b)) - mean(a) - mean(b);
            assert!((0..count).all(|c| (0..c).all(|d| criterion(a, b) <= criterion(c, d) + 1e-6)));
            own.join(a.min(b), a.max(b));
        }
    }

    #[test]
    fn stray_hits_leave_each_species_a_clade() {
        let mut rng = Rng::with_seed(42);
        for (species, size) in [(3, 3), (4, 10), (12, 2)].into_iter().flat_map(|shape| [shape; 20])
        {
            let leaves = species * size;
            let depths = Vec::from_iter((0..leaves).map(|_| rng.u32(..25_000)));
            // The first genome is at 82% with all of the second species.
            let mut own = joining(leaves, |a, b| match (a / size, b / size) {
                (1, 0) if b == 0 => 180_000,
                (of_a, of_b) if of_a == of_b => depths[a] + depths[b],
                _ => MAX_DISTANCE as u32,
            });
            own.join_all();
            let mut clades = Vec::from_iter((0..leaves).map(|leaf| BTreeSet::from([leaf])));
            for children in &own.children {
                clades
                    .push(children.iter().flat_map(|&(child, _)| clades[child].clone()).collect());
            }
            for members in
                (0..species).map(|number| BTreeSet::from_iter(number * size..(number + 1) * size))
            {
                let is_split = |clade: &BTreeSet<_>| {
                    *clade == members || clade.is_disjoint(&members) && clade.len() == leaves - size
                };
                assert!(clades.iter().any(is_split));
            }
        }
    }
}

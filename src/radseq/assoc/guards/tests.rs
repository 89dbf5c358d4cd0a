//! Holds each guard's arithmetic to its textbook form.

use fastrand::Rng;

use super::Members;
use super::structure::{Covariates, Structure};
use super::thinning::{self, chances};

fn members(each: usize) -> Members {
    let columns = Vec::from_iter(0..2 * each);
    Members {
        sides: columns.iter().map(|column| column / each).collect(),
        columns,
        counts: [each; 2],
    }
}

/// The first so many of each group of `each` have the marker.
fn presence(each: usize, carriers: [usize; 2]) -> Vec<f64> {
    (0..2 * each).map(|member| f64::from(member % each < carriers[member / each])).collect()
}

#[test]
fn chances_are_binomial_tails() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..50 {
        let (share, min_depth) = (0.05 + 0.95 * rng.f64(), rng.usize(1..8));
        let (mut found, mut by_kept) = (chances(share, min_depth as u32), vec![1.0]);
        for depth in 1..200 {
            let of = |kept: usize| by_kept.get(kept).copied().unwrap_or(0.0);
            let next = |kept: usize| of(kept) * (1.0 - share) + of(kept.wrapping_sub(1)) * share;
            by_kept = (0..=depth).map(next).collect();
            if depth >= min_depth {
                let tail: f64 = by_kept[min_depth..].iter().sum();
                assert!((found.next().unwrap_or(1.0) - tail).abs() < 1e-4, "{share} {depth}");
            }
        }
    }
    assert_eq!(Vec::from_iter(chances(1.0, 3)), [1.0]);
    assert!(chances(0.0, 3).all(|chance| chance == 0.0));
}

#[test]
fn without_thinning_the_depth_guard_is_a_one_sided_g_test() {
    let statistic = |side| thinning::statistic(&members(20), &presence(20, [15, 3]), side);
    // Yates moves each cell half an individual toward what is expected.
    let cells = [(14.5, 9.0), (5.5, 11.0), (3.5, 9.0), (16.5, 11.0)];
    let g: f64 = cells.iter().map(|&(seen, expected)| 2.0 * seen * f64::ln(seen / expected)).sum();
    assert!((statistic(0) - g).abs() < 1e-9 && statistic(1) == 0.0);
}

#[test]
fn without_covariates_the_structure_guard_is_pearsons_test() {
    let (members, presence) = (members(20), presence(20, [15, 3]));
    let structure = Structure::new(&members, Covariates::default());
    let pearson = 40.0 * f64::powi(15.0 * 17.0 - 5.0 * 3.0, 2) / (20.0 * 20.0 * 18.0 * 22.0);
    assert!((structure.statistic(&members, presence, 0) - pearson).abs() < 1e-9);
    assert!(!structure.matters());
}

#[test]
fn a_marker_of_a_lake_is_explained_by_strata_or_by_a_component() {
    let (members, lake) = (members(40), presence(40, [36, 4]));
    let strata = Vec::from_iter(lake.iter().map(|&own| own as u16));
    let scores = Vec::from_iter(lake.iter().map(|&own| 7 - 200 * own as i16));
    let nearly_the_same =
        scores.iter().zip(&members.sides).map(|(own, &side)| own + side as i16).collect();
    for covariates in [
        Covariates { strata: strata.clone(), components: vec![] },
        Covariates { strata: vec![], components: vec![scores] },
        Covariates { strata, components: vec![nearly_the_same] },
    ] {
        let structure = Structure::new(&members, covariates);
        let statistic = |presence| structure.statistic(&members, presence, 0);
        assert!((structure.confounding(&members) - 0.64).abs() < 1e-9);
        assert!(statistic(presence(40, [40, 0])) > 35.0);
        // Thinning leaves one group's chances a little under 1.
        let thinned = lake.iter().zip(&members.sides).map(|(own, &side)| own * [1.0, 0.999][side]);
        assert!(statistic(thinned.collect()).abs() < 1e-9);
        // Two more carriers are both from the river's four of the first group, which the score alone puts at 16.
        assert!(statistic(presence(40, [38, 4])) < 10.0);
    }
}

//! Holds both back ends to the plain tests, and the permutation to its promises.

use std::num::NonZero;
use std::sync::Arc;

use clap::ValueEnum;
use fastrand::Rng;

use super::job::scan;
use super::permutation::{Null, Relabellings};
use super::scan::{Hold, Request};
use super::*;
use crate::engine::gpu::{Gpu, Stream};
use crate::engine::pipeline::{Backend, Engine};
use crate::engine::simd::Simd;
use crate::simulate;

/// Every cell of small groups, and a lattice of large ones.
fn cells([n1, n2]: [u32; 2]) -> Vec<Cell> {
    let steps = |n: u32| (0..n).step_by(1 + n as usize / 41).chain([n]);
    steps(n1).flat_map(|a| steps(n2).map(move |b| Cell { a, b })).collect()
}

fn assert_close(found: f64, expected: f64, what: impl std::fmt::Debug) {
    assert!((found - expected).abs() <= 1e-10, "{what:?}: {found} against {expected}");
}

#[test]
fn known_values_are_met() {
    let p = |test, a, b, sizes| {
        Evaluator::new(sizes, test, &Model::default()).unwrap().evidence(Cell { a, b }).ln_p.exp()
    };
    // Fisher's lady, who tells all eight cups of tea; and the same table by the other tests.
    assert_close(p(Test::Fisher, 4, 0, [4, 4]), 2.0 / 70.0, "fisher");
    assert_close(p(Test::Chisq, 4, 0, [4, 4]), libm::erfc(1.5), "chisq");
    assert_close(p(Test::Gtest, 4, 0, [4, 4]), libm::erfc((8.0 * 2f64.ln()).sqrt()), "gtest");

    let evidence = Evaluator::new([2, 1], Test::Chisq, &Model::default())
        .unwrap()
        .evidence(Cell { a: 2, b: 0 });
    assert_close(
        evidence.ln_bayes_factor.exp(),
        (1.0 / 3.0) * (1.0 / 2.0) / (1.0 / 12.0),
        "bayes factor",
    );
    assert_close(
        evidence.log_odds.exp(),
        (0.01 / 0.99) * (0.729 + 0.001) / 2.0 / (1.0 / 12.0),
        "odds",
    );
}

#[test]
fn looked_up_p_values_are_the_plain_ones_and_fall_on_both_sides_of_their_peak() {
    for sizes in [[1, 1], [5, 5], [31, 30], [37, 12], [300, 41]] {
        for &test in Test::value_variants() {
            let evaluator = Evaluator::new(sizes, test, &Model::default()).unwrap();
            for cell in cells(sizes) {
                assert_close(
                    evaluator.evidence(cell).ln_p,
                    plain::ln_p(test, cell, sizes),
                    (test, cell, sizes),
                );
                let (_, ln_p) = evaluator.ln_p_by_a(cell.a + cell.b);
                let peak = ln_p.windows(2).take_while(|pair| pair[0] <= pair[1]).count();
                assert!(ln_p[peak..].is_sorted_by(|a, b| a >= b), "{test:?} {sizes:?} {ln_p:?}");
            }
        }
    }
}

#[test]
fn bad_models_and_cells_are_refused() {
    let refusal = |model| Evaluator::new([3, 3], Test::Chisq, &model).err().unwrap().to_string();
    assert!(
        refusal(Model { linked: Prior::Fixed(1.0), ..Model::default() })
            .contains("strictly between")
    );
    assert!(
        refusal(Model { shared: Prior::Beta(f64::NAN, 1.0), ..Model::default() })
            .contains("finite and above 0")
    );
    let evaluator = Evaluator::new([3, 3], Test::Chisq, &Model::default()).unwrap();
    assert!(evaluator.evaluate(&[Cell { a: 0, b: 4 }], &mut Vec::new()).is_err());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_evaluates_small_cases_as_the_cpu_does() {
    let gpu = Gpu::open(0).unwrap();
    let model = Model {
        linked: Prior::Beta(9.0, 1.0),
        null: Prior::Fixed(0.4),
        separate: [Prior::Beta(2.0, 0.5); 2],
        ..Model::default()
    };
    for sizes in [[1, 1], [31, 30], [1000, 37], [2000, 2000]] {
        let cells = cells(sizes);
        let uploaded =
            DeviceEvaluator::upload(&gpu, &Evaluator::new(sizes, Test::Chisq, &model).unwrap())
                .unwrap();
        let mut stream = Stream::new(&gpu).unwrap();
        let mut evaluator = CudaEvaluator::new(Arc::new(uploaded), &stream).unwrap();
        evaluator.stage(&mut stream, &cells).unwrap();
        let mut usages = Vec::new();
        for &test in Test::value_variants() {
            evaluator.evaluate(&mut stream, test).unwrap();
            stream.wait().unwrap();
            usages.push((gpu.usage().host_to_device_bytes, gpu.usage().host_staging_bytes));
            let on_cpu = Evaluator::new(sizes, test, &model).unwrap();
            assert_eq!(evaluator.evidence().len(), cells.len());
            for (&cell, &found) in cells.iter().zip(evaluator.evidence()) {
                let expected = on_cpu.evidence(cell);
                assert_close(found.ln_p, expected.ln_p, (test, cell, sizes));
                assert_eq!(Evidence { ln_p: expected.ln_p, ..found }, expected);
            }
        }
        assert_eq!(usages[0], usages[2], "later tests upload nothing, and reuse the pinned buffer");
    }
}

/// Depths of 0 or 1, with each individual carrying each marker at the frequency that it is given.
fn presence(
    rng: &mut Rng,
    markers: usize,
    columns: usize,
    mut frequencies: impl FnMut(&mut Rng) -> [f64; 2],
    kind: impl Fn(usize) -> usize,
) -> Vec<Vec<u32>> {
    let marker = |_| {
        let frequencies = frequencies(rng);
        Vec::from_iter((0..columns).map(|column| u32::from(rng.f64() < frequencies[kind(column)])))
    };
    (0..markers).map(marker).collect()
}

/// The true labels' cells, and the null distribution.
fn permute(
    engine: &Engine,
    depths: &[Vec<u32>],
    side_of: &[Option<usize>],
    evaluator: &Arc<Evaluator>,
    relabellings: Relabellings,
) -> (Vec<Cell>, Null) {
    let (_file, table) = simulate::table_of(depths);
    let (evaluator, relabellings) = (Arc::clone(evaluator), Some(relabellings));
    let request = Request {
        min_depth: 1,
        side_of,
        evaluator,
        relabellings,
        hold: Hold::Nothing,
        samples: false,
    };
    let (scanned, _) = scan(engine, table, request).unwrap();
    let cells = scanned.cells().flat_map(|(cell, rows)| vec![cell; rows as usize]).collect();
    (cells, scanned.null.unwrap())
}

fn assert_permutes_as_plain(engine: &Engine) {
    let mut rng = Rng::with_seed(20);
    for (columns, markers, count, test) in
        [(6, 1, 1, Test::Chisq), (33, 300, 65, Test::Fisher), (70, 257, 257, Test::Gtest)]
    {
        let side_of: Vec<_> =
            (0..columns).map(|column| [Some(0), Some(1), Some(1), None][column % 4]).collect();
        let stratum_of: Vec<_> = (0..columns).map(|column| Some(column % 3)).collect();
        let sizes =
            [0, 1].map(|side| side_of.iter().filter(|&&own| own == Some(side)).count() as u32);
        let evaluator = Arc::new(Evaluator::new(sizes, test, &Model::default()).unwrap());
        let depths = presence(&mut rng, markers, columns, |rng| [rng.f64(); 2], |_| 0);
        let relabellings = Relabellings::new(&side_of, &stratum_of, count, 5).unwrap();

        let min_ln_p = |relabelling| {
            let is_first = |column| relabellings.is_first(relabelling, column);
            for stratum in 0..3 {
                let members = || (stratum..columns).step_by(3);
                assert_eq!(
                    members().filter(|&c| is_first(c)).count(),
                    members().filter(|&c| side_of[c] == Some(0)).count()
                );
            }
            let ln_p = depths.iter().map(|row| {
                let carriers = |first| {
                    (0..columns)
                        .filter(|&c| row[c] > 0 && side_of[c].is_some() && is_first(c) == first)
                        .count() as u32
                };
                plain::ln_p(test, Cell { a: carriers(true), b: carriers(false) }, sizes)
            });
            ln_p.fold(0.0, f64::min)
        };
        let minima: Vec<f64> = (0..count).map(min_ln_p).collect();
        let (_, null) = permute(engine, &depths, &side_of, &evaluator, relabellings);
        for ln_p in cells(sizes).into_iter().map(|cell| evaluator.evidence(cell).ln_p) {
            let as_small = minima.iter().filter(|&&least| least <= ln_p + 1e-9).count();
            assert_eq!(null.corrected(ln_p), (1 + as_small) as f64 / (1 + count) as f64);
        }
    }
}

fn engine(backend: Backend) -> Engine {
    Engine::new(backend, NonZero::<usize>::MIN)
}

#[test]
fn every_instruction_set_permutes_as_the_plain_version() {
    Simd::available()
        .into_iter()
        .for_each(|simd| assert_permutes_as_plain(&engine(Backend::Cpu).with_simd(simd)));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_permutes_small_cases_as_the_plain_version() {
    assert_permutes_as_plain(&engine(Backend::Cuda));
}

/// For each of some studies of 20 males and 20 females, the markers that Bonferroni's correction
/// and permutation call. Populations, if they differ, are 80% of one sex.
fn simulate_studies(
    studies: u64,
    frequencies: fn(&mut Rng) -> [f64; 2],
    kind: fn(usize) -> usize,
    is_stratified: bool,
) -> Vec<[usize; 2]> {
    let side_of: Vec<_> = (0..40).map(|column| Some(column / 20)).collect();
    let stratum_of: Vec<_> =
        (0..40).map(|column| Some(if is_stratified { kind(column) } else { 0 })).collect();
    let evaluator = Arc::new(Evaluator::new([20, 20], Test::Chisq, &Model::default()).unwrap());
    let study = |seed| {
        let depths = presence(&mut Rng::with_seed(seed), 300, 40, frequencies, kind);
        let relabellings = Relabellings::new(&side_of, &stratum_of, 399, seed).unwrap();
        let (cells, null) =
            permute(&engine(Backend::Cpu), &depths, &side_of, &evaluator, relabellings);
        let ln_p = || cells.iter().map(|&cell| evaluator.evidence(cell).ln_p);
        [
            ln_p().filter(|ln_p| ln_p.exp() * (cells.len() as f64) < 0.05).count(),
            ln_p().filter(|&ln_p| null.corrected(ln_p) < 0.05).count(),
        ]
    };
    (0..studies).map(study).collect()
}

fn population(column: usize) -> usize {
    (column / 20) ^ usize::from(column.is_multiple_of(5))
}

#[test]
fn permutation_holds_the_family_wise_error_rate_also_within_strata() {
    let error_rate = |studies: Vec<[usize; 2]>| {
        studies.iter().filter(|calls| calls[1] > 0).count() as f64 / studies.len() as f64
    };
    let alike = error_rate(simulate_studies(1000, |rng| [rng.f64(); 2], |_| 0, false));
    let confounded =
        error_rate(simulate_studies(100, |rng| [rng.f64(), rng.f64()], population, false));
    let stratified =
        error_rate(simulate_studies(1000, |rng| [rng.f64(), rng.f64()], population, true));
    println!(
        "studies with a false call: {alike}; with structure {confounded}; with strata {stratified}"
    );
    // Two standard errors are 0.014. Ties between discrete p-values make the rate a little lower.
    assert!(
        (0.02..0.064).contains(&alike) && (0.02..0.064).contains(&stratified) && confounded > 0.5
    );
}

#[test]
fn permutation_finds_at_least_what_bonferroni_finds() {
    let some_linked = |rng: &mut Rng| if rng.u8(..30) == 0 { [0.7, 0.1] } else { [rng.f64(); 2] };
    let studies = simulate_studies(200, some_linked, |column| column / 20, false);
    let [bonferroni, permutation] =
        [0, 1].map(|method| studies.iter().map(|calls| calls[method]).sum::<usize>());
    println!("markers found: {bonferroni} by Bonferroni, {permutation} by permutation");
    assert!(studies.iter().all(|calls| calls[1] >= calls[0]) && permutation > bonferroni * 5 / 4);
}

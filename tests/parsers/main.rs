//! Holds each parser to its properties, on seeded mutations of good input.

mod damage;
mod mutate;
mod stored;
mod targets;

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use rayon::ThreadPoolBuilder;
use seqsluice::pipeline::{Backend, Engine};
use targets::{TARGETS, cpu_engines};

fn mutations(name: &str, rounds: usize, engines: &[Engine]) {
    let target = TARGETS.iter().find(|target| target.name == name).unwrap();
    let (seeds, mut rng) = ((target.seeds)(), Rng::with_seed(1));
    let is_accepted = |seed: &&Vec<u8>| {
        let mut bytes = seed.to_vec();
        mutate::mutate(&mut rng, &mut bytes);
        let checked = panic::catch_unwind(AssertUnwindSafe(|| (target.check)(&bytes, engines)));
        checked.unwrap_or_else(|_| panic!("the input was b\"{}\"", bytes.escape_ascii()))
    };
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let accepted = pool.install(|| seeds.iter().cycle().take(rounds).filter(is_accepted).count());
    println!("{name}: {accepted} of {rounds} accepted");
    assert!(accepted.min(rounds - accepted) >= rounds / 20, "one side has hardly been tried");
}

macro_rules! mutation_tests {
    ($($name:ident: $rounds:expr),*) => {
        mod mutated {$(
            #[test]
            fn $name() {
                super::mutations(stringify!($name), $rounds, &super::cpu_engines());
            }
        )*}
    };
}

mutation_tests!(
    ddl: 600, a48: 1000, kbl: 300, fmi: 600, kmers: 500,
    fastx: 5000, bam: 2000, sam: 2000, remapped: 600, lines: 1000, table: 2000, first_line: 2000,
    popmap: 2000, taxonomy: 1000, list: 2000
);

fn both_back_ends() -> [Engine; 2] {
    [Backend::Cpu, Backend::Cuda].map(|backend| Engine::new(backend, NonZero::<usize>::MIN))
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_takes_and_refuses_mutated_tables_and_sketches_as_the_cpu_does() {
    let engines = both_back_ends();
    mutations("table", 400, &engines);
    mutations("ddl", 100, &engines);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_stays_within_forged_indexes_and_lists() {
    let engines = both_back_ends();
    mutations("fmi", 200, &engines);
    mutations("kbl", 60, &engines);
}

#[test]
#[should_panic = "9 bytes of input took"]
fn a_large_allocation_is_noticed() {
    let claim = || std::hint::black_box(Vec::<u8>::with_capacity(1 << 25)).len();
    targets::memory::bounded(&[0; 9], claim);
}

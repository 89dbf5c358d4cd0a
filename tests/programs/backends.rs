//! Output bytes never depend on the back end, the threads or the instruction set.

use seqsluice::simd::Simd;

use crate::shell::{Shell, fasta, fastq};

/// `$ON` holds the flags under test.
const SCRIPTS: &[&str] = &[
    "kmer-blacklist build $ON in -k 27 --memory 10M",
    "kmer-blacklist filter $ON -b list.fa -k 31 in/*.fa --min-fraction 0.2",
    "kmer-blacklist filter $ON -b list.fa -k 21 in/reads.fq -2 <(cat in/reads.fq) --mask",
    "assoc-signif $ON t.tsv -p p.tsv -d 3 --test fisher -C --bayes --individuals i.tsv; cat i.tsv",
    "gzip -1 < t.tsv | assoc-signif $ON -p p.tsv -d 3 --test gtest --correction fdr -a --bayes",
    "assoc-signif $ON t.tsv -p p.tsv -d 3 --correction permutation --permutations 300 -S 0.999 -a",
    "assoc-triage $ON t.tsv -p p.tsv -d 3 --all-classes --rank",
    "marker-table distrib $ON t.tsv -p p.tsv -d 3 --correction permutation --permutations 300",
    "marker-table subset $ON t.tsv -p p.tsv -d 3 -m 20 -N 12",
    "marker-table freq $ON t.tsv; marker-table depth $ON t.tsv",
    "marker-table merge $ON t.tsv t.tsv --pool --memory 1M",
    "marker-table build $ON in/reads.fq in/family.fa --length 50 --downsample 200",
    "gram-pca $ON t.tsv -d 3 --gram g.tsv; cat g.tsv",
    "gram-pca $ON t.tsv -d 9 --values presence --center individuals",
    "sketch $ON in",
    "sketch $ON in -b list.fa -k 31 --buckets 16384 --format a48",
    "sketch $ON in/family.fa --per record --buckets 64",
    "sketch $ON in/family.fa --per record | ddl-search $ON --all-pairs",
    "ddl-search $ON --all-pairs in/family.fa --per record --unfiltered --buckets 128",
    "ddl-search $ON --all-pairs in/family.fa --per record --top 3 --min-matches 1",
    "sketch $ON in/family.fa --per record -b list.fa | ddl-search $ON - in --min-ani 90 --no-screen",
    "ddl-search $ON in in/family.fa --per record",
];

/// Files of awkward sizes, and 333 genomes in families of 9, some so short that buckets stay empty;
/// and a marker table of several batches.
fn workload() -> Shell {
    let mut shell = Shell::with_study(35, 30_000, 1.0);
    let mut family = String::new();
    for species in 0..37 {
        let ancestor = shell.bases([20, 300, 5000, 25_000][species % 4]);
        for strain in 0..9 {
            family += &fasta(
                &format!("{species}.{strain}"),
                &shell.mutate(&ancestor, 0.012 * strain as f64),
            );
        }
    }
    shell.write("in/family.fa", family);
    let genome = shell.bases(400_001);
    for length in [0, 24, 25, 63, 64, 65, 32_767, 32_769, 400_001] {
        shell.write(
            &format!("in/{length}.fa"),
            fasta("x", &genome[..length].replace("ACGTAC", "ACNTAC")),
        );
    }
    shell.write("in/reads.fq", fastq("r", "", &genome[..3000].repeat(40)));
    shell.write("list.fa", fasta("list", &genome[..50_000]));
    shell
}

fn assert_same_as_one_portable_thread(settings: &[String]) {
    let shell = workload();
    for script in SCRIPTS {
        let expected = shell
            .run(&format!("export SEQSLUICE_SIMD=portable; ON='--backend cpu -T 1'; {script}"))
            .0;
        assert!(expected.len() > 1000, "{script}");
        for setting in settings {
            assert!(
                shell.run(&format!("{setting}; {script}")).0 == expected,
                "{setting}; {script}"
            );
        }
    }
}

#[test]
fn threads_and_instruction_sets_give_the_same_bytes() {
    let setting = |(simd, threads): (Simd, _)| {
        format!("export SEQSLUICE_SIMD={}; ON='-T {threads}'", simd.name())
    };
    assert_same_as_one_portable_thread(&Vec::from_iter(
        Simd::available().into_iter().zip([3, 2, 16]).map(setting),
    ));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gives_the_same_bytes_as_the_cpu() {
    assert_same_as_one_portable_thread(
        &[1, 7].map(|threads| format!("ON='--backend cuda -T {threads}'")),
    );
}

#[test]
fn a_small_job_never_starts_cuda() {
    let shell = Shell::with_genomes();
    shell.run("sketch . --metrics m.json");
    let metrics = shell.json("m.json");
    assert_eq!(
        (&metrics["backend"], &metrics["records"], &metrics["bases"]),
        (&"cpu".into(), &3.into(), &80_000.into())
    );
    assert!(metrics["device"].is_null() && metrics["output_buffer_reused"].is_boolean());
    assert!(metrics["total_seconds"].as_f64().unwrap() > 0.0);
    for unused in GPU_METRICS {
        assert_eq!(metrics[unused].as_f64(), Some(0.0), "{unused}");
    }
}

const GPU_METRICS: [&str; 7] = [
    "host_to_device_bytes",
    "device_to_host_bytes",
    "host_staging_bytes",
    "setup_seconds",
    "host_to_device_seconds",
    "kernel_seconds",
    "device_to_host_seconds",
];

#[test]
#[ignore = "needs a GPU"]
fn gpu_metrics_account_for_the_work_and_one_upload_of_the_blacklist() {
    let shell = Shell::with_genomes();
    shell.run("sketch . --backend cuda --metrics plain.json");
    shell.run("sketch . -b a.fa --backend cuda --metrics many.json");
    let uploaded = |name| shell.json(name)["host_to_device_bytes"].as_u64().unwrap();
    let list_bytes = uploaded("many.json") - uploaded("plain.json");
    assert!((8 * 29_976..16 * 29_976).contains(&list_bytes), "{list_bytes}");

    shell.run("sketch . | ddl-search --all-pairs --backend cuda --metrics search.json");
    for metrics in ["plain.json", "search.json"].map(|name| shell.json(name)) {
        assert!(metrics["backend"] == "cuda" && metrics["device"].is_string(), "{metrics}");
        assert!(GPU_METRICS.iter().all(|&key| metrics[key].as_f64().unwrap() > 0.0), "{metrics}");
    }
    shell.assert_fails("sketch a.fa --backend cuda --device 99 -o out", 1, "there is no GPU 99");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_joins_a_long_auto_run_without_changing_its_bytes() {
    let mut shell = Shell::new();
    let genome = fasta("x", &shell.bases(5_000_000));
    shell.write("x.fa", genome);
    shell.run("for n in {1..2000}; do echo x.fa; done > list; sketch -l list --bare -T 1 --metrics m.json -o auto.ddl");
    assert_eq!(shell.json("m.json")["backend"], "cpu+cuda");
    shell.assert_same("cat auto.ddl", "sketch -l list --bare --backend cpu");
}

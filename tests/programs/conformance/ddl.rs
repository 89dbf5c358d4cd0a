//! Real genomes, against what BBTools 40.02 made of them.

use std::collections::HashMap;

use super::shell_in;
use crate::min_count::sequenced;
use crate::screen::assert_members;
use crate::shell::{Shell, fasta, rows};

const LIST: &str = "refseqGenomeDDLBlacklist_k25e5b65536_fused.fa.gz";

struct Record {
    /// The first word.
    name: String,
    counts: String,
    registers: Vec<u32>,
}

/// Reads A48, sharing no code with the product's reader.
fn records(a48: &str) -> Vec<Record> {
    let (mut records, mut tags, mut exponent) = (Vec::new(), HashMap::new(), 0);
    for line in a48.lines() {
        match line.strip_prefix('#').and_then(|tag| tag.split_once('\t')) {
            Some(("exponent", value)) => exponent = value.parse().unwrap(),
            Some((tag, value)) => drop(tags.insert(tag, value)),
            // Blank lines, and those of winning k-mers, follow no tags.
            None if !tags.contains_key("offset") => {}
            None => {
                let offset = tags["offset"].parse::<u32>().unwrap() << (16 - exponent);
                let register = |field: &str| match field
                    .bytes()
                    .fold(0, |value, digit| 64 * value + u32::from(digit - 48))
                {
                    0 => 0,
                    value => value + offset,
                };
                let counts =
                    format!("{:?}", ["bases", "contigs", "gc", "len"].map(|tag| tags.get(tag)));
                let name = tags["name"].split(' ').next().unwrap().into();
                records.push(Record {
                    name,
                    counts,
                    registers: line.split('\t').map(register).collect(),
                });
                tags.clear();
            }
        }
    }
    records
}

/// The buckets in which our sketches differ from BBTools', by name. All else has to be equal.
fn differences(shell: &Shell, arguments: &str, expected: &str) -> Vec<(String, Vec<usize>)> {
    let ours = records(&shell.text(&format!("sketch --format a48 {arguments}")));
    let theirs = records(&shell.text(&format!("cat expected/{expected}.tsv")));
    assert!(!ours.is_empty() && ours.len() == theirs.len(), "{expected}");
    let compare = |(ours, theirs): (&Record, &Record)| {
        assert_eq!((&ours.name, &ours.counts), (&theirs.name, &theirs.counts));
        let buckets: Vec<_> = (0..ours.registers.len())
            .filter(|&bucket| ours.registers[bucket] != theirs.registers[bucket])
            .collect();
        (!buckets.is_empty()).then(|| (ours.name.clone(), buckets))
    };
    ours.iter().zip(&theirs).filter_map(compare).collect()
}

fn assert_registers_conform(backend: &str) {
    let shell = shell_in("ddl");
    for (arguments, expected) in [
        ("genomes", "k25_b2048_e5"),
        (&format!("genomes -b {LIST}"), "k25_b2048_e5_blacklist"),
        ("genomes -k 31 --buckets 4096 --exponent 6", "k31_b4096_e6"),
        ("genomes/{ecoli_MG1655,phix174}.fa.gz --buckets 4096", "k25_b4096_e5_kmers"),
        (
            "genomes/hpylori_G27.fa.gz -k 19 --buckets 128 --exponent 4 --seed 7",
            "G27_k19_b128_e4_seed7",
        ),
    ] {
        assert_eq!(differences(&shell, &format!("{arguments} --backend {backend}"), expected), []);
    }
    let lost = differences(
        &shell,
        &format!("inputs/offset_loss.fa --buckets 256 --backend {backend}"),
        "offset_loss_k25_b256_e5",
    );
    assert_eq!(lost, [("offset_loss".into(), vec![158])]);

    let contigs = format!(
        "genomes/hpylori_SJM180_contigs.fa.gz --per record --buckets 256 --backend {backend}"
    );
    assert_eq!(differences(&shell, &contigs, "contigs_k25_b256_e5"), []);
}

fn assert_pairs_conform(backend: &str) {
    let shell = shell_in("ddl");
    let ours = shell.text(&format!("sketch genomes --backend {backend} | ddl-search --all-pairs --unfiltered --no-align --backend {backend}"));
    let theirs = shell.text("cat expected/pairs_k25_b2048_e5.tsv");
    let (ours, theirs) = (rows(&ours), rows(&theirs));
    assert_eq!((ours.len(), theirs.len()), (36, 36));
    for expected in theirs {
        let row = ours
            .iter()
            .find(|row| (row["query"], row["reference"]) == (expected["a"], expected["b"]))
            .unwrap();
        for column in ["lower", "equal", "higher", "both_empty", "wkid"] {
            assert_eq!(row[column], expected[column], "{column} of {row:?}");
        }
        assert_eq!(row["query_containment"], expected["containment_a_in_b"]);
        assert_eq!(row["reference_containment"], expected["containment_b_in_a"]);
        assert_eq!(format!("{:.6}", row["ani"].parse::<f64>().unwrap() / 100.0), expected["ani"]);
    }
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn registers_are_bbtools() {
    assert_registers_conform("cpu");
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn pairs_are_bbtools() {
    assert_pairs_conform("cpu");
}

#[test]
#[ignore = "needs a GPU and SEQSLUICE_DATA"]
fn gpu_registers_and_pairs_are_bbtools() {
    assert_registers_conform("cuda");
    assert_pairs_conform("cuda");
}

/// BBTools reads R, S and B as C, W and V as G, and D as T; and takes a window that only begins
/// with any other letter, by the bits of that letter. With the input rewritten to give the strict
/// rule the same windows, not one register may differ.
#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn ambiguous_letters_differ_only_as_the_strict_rule_explains() {
    let shell = shell_in("ddl");
    let as_bbtools_reads = |letters: &str| -> String {
        let base = |letter: u8| ['A', 'C', 'T', 'G'][usize::from(letter >> 1 & 3)];
        let windows = letters
            .as_bytes()
            .windows(25)
            .filter(|window| window[1..].iter().all(|letter| letter & 8 == 0));
        windows.flat_map(|window| window.iter().copied().map(base).chain(['N'])).collect()
    };
    let registers = |script: &str| {
        Vec::from_iter(records(&shell.text(script)).into_iter().map(|record| record.registers))
    };

    let edge = shell.text("cat inputs/edge.fa");
    let rewrite =
        |record: &str| fasta("x", &as_bbtools_reads(&String::from_iter(record.lines().skip(1))));
    shell.write("edge.fa", String::from_iter(edge.split('>').skip(1).map(rewrite)));
    let expected = registers("cat expected/edge_k25_b256_e5_kmers.tsv");
    assert!(registers("sketch edge.fa --per record --buckets 256 --format a48") == expected);
    let differing =
        differences(&shell, "inputs/edge.fa --per record --buckets 256", "edge_k25_b256_e5_kmers");
    assert!(!differing.is_empty());
    assert!(
        differing
            .iter()
            .all(|(name, _)| ["iupac_", "one_n", "n_"].iter().any(|start| name.starts_with(start)))
    );

    let reads = shell.text("gzip -dc inputs/lambda_reads.fq.gz");
    shell.write(
        "reads.fa",
        String::from_iter(
            reads.lines().skip(1).step_by(4).map(|read| fasta("x", &as_bbtools_reads(read))),
        ),
    );
    assert!(
        registers("sketch reads.fa --format a48")
            == registers("cat expected/reads_k25_b2048_e5.tsv")
    );
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn bbtools_files_convert_without_loss_and_can_be_searched() {
    let shell = shell_in("ddl");
    for file in
        ["k25_b2048_e5_blacklist", "k31_b4096_e6", "contigs_k25_b256_e5", "folded_b2048_blacklist"]
    {
        shell.assert_same(
            &format!("sketch expected/{file}.tsv | sketch --format a48"),
            &format!("grep -v '^#date' expected/{file}.tsv"),
        );
    }
    shell.assert_same(
        "sketch expected/k25_b4096_e5_kmers.tsv | ddl-search - genomes",
        "sketch genomes/{ecoli_MG1655,phix174}.fa.gz --buckets 4096 --bare | ddl-search - genomes",
    );
    let search = format!(
        "ddl-search expected/k25_b2048_e5_blacklist.tsv genomes/hpylori_SJM180_contigs.fa.gz -b {LIST}"
    );
    assert_eq!(
        shell.columns(&search, "reference:equal"),
        shell.columns("cat expected/search_default.tsv", "Name:Matches")
    );
}

/// Simulated reads of a real genome.
fn reads_of(shell: &Shell, genome: &str, seed: u64, depth: f64) -> String {
    let letters =
        shell.text(&format!("gzip -dc genomes/{genome}.fa.gz | grep -v '>' | tr -d '\\r\\n'"));
    sequenced(seed, &letters, depth)
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn two_read_sets_of_a_real_genome_are_alike() {
    let shell = shell_in("ddl");
    for depth in [10.0, 30.0] {
        shell.write("a.fq", reads_of(&shell, "hpylori_G27", 1, depth));
        shell.write("b.fq", reads_of(&shell, "hpylori_G27", 2, depth));
        let ani = shell.columns("ddl-search --all-pairs a.fq b.fq", "ani");
        assert!(ani.parse::<f64>().unwrap() >= 99.5, "{depth}x: {ani}");
    }
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn a_mixture_of_real_genomes_shows_its_members_and_then_their_relatives() {
    let shell = shell_in("ddl");
    // The virus is 0.03% of the k-mers.
    let members =
        [("hpylori_G27", 100.0, 50.0), ("ecoli_MG1655", 100.0, 3.0), ("sarscov2", 100.0, 1.0)];
    shell.write(
        "gut.fq",
        members.map(|(genome, _, depth)| reads_of(&shell, genome, 3, depth)).concat(),
    );
    let species = "sketch genomes/{ecoli_MG1655,hpylori_G27,phix174,sarscov2}.fa.gz";
    assert_members(&shell.text(&format!("{species} | ddl-search - gut.fq --screen")), &members);

    let profile = shell.columns("ddl-search genomes gut.fq", "reference");
    assert_eq!(profile, "hpylori_G27 ecoli_MG1655 sarscov2");

    let table = shell.text("ddl-search genomes gut.fq --screen");
    let rows = rows(&table);
    let ani = |genome| {
        rows.iter()
            .find(|row| row["reference"] == genome)
            .map(|row| row["ani"].parse::<f64>().unwrap())
    };
    // nucmer puts these strains at 95.0% of each other. K-12 carries parts of lambda's relatives.
    assert!(ani("hpylori_ELS37").is_some_and(|ani| (94.5..96.0).contains(&ani)), "{table}");
    assert!(ani("lambda").is_some_and(|ani| ani < 92.0) && ani("phix174").is_none(), "{table}");
    shell.assert_fails("sketch gut.fq -o out", 1, "too shallow, too noisy or a mixture");
}

/// The identity and the two aligned shares are those of nucmer 3.23 with `--mum`, after `delta-filter -1`.
fn assert_aligns_as_nucmer(backend: &str) {
    for (part, query, reference, expected) in [
        ("real", "n_gonorrhoeae", "n_meningitidis", [94.75, 82.5, 77.5]),
        ("ddl", "genomes/ecoli_DH1", "genomes/ecoli_MG1655", [99.99, 99.8, 99.6]),
        ("ddl", "genomes/hpylori_ELS37", "genomes/hpylori_G27", [95.00, 90.4, 91.0]),
        ("ddl", "genomes/hpylori_G27", "genomes/hpylori_SJM180_contigs", [95.03, 91.6, 91.8]),
    ] {
        let (shell, search) =
            (shell_in(part), format!("ddl-search {reference}.fa.gz {query}.fa.gz"));
        let numbers = |flags: &str, columns| -> Vec<f64> {
            let cells = shell.columns(&format!("{search} --backend {backend} {flags}"), columns);
            cells.split(':').map(|cell| cell.parse().unwrap()).collect()
        };
        let found = numbers("", "ani:query_aligned:reference_aligned");
        for ((found, expected), tolerance) in found.iter().zip(expected).zip([0.125, 1.5, 1.5]) {
            assert!((found - expected).abs() <= tolerance, "{search}: {found}, not {expected}");
        }
        let interval = numbers("--no-align", "ani_low:ani_high");
        assert!((interval[0]..=interval[1]).contains(&expected[0]), "{search}: {interval:?}");
    }
    let clusters =
        format!("ddl-search --all-pairs n_*.fa.gz --format clusters --backend {backend}");
    assert_eq!(
        shell_in("real").columns(&clusters, "representative"),
        "n_gonorrhoeae n_meningitidis"
    );
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn real_genomes_align_as_with_nucmer_and_two_neisseria_stay_two_species() {
    assert_aligns_as_nucmer("cpu");
}

#[test]
#[ignore = "needs a GPU and SEQSLUICE_DATA"]
fn gpu_aligns_real_genomes_as_nucmer_does() {
    assert_aligns_as_nucmer("cuda");
}

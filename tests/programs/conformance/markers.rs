//! Against RADSex 1.2.0, rsx 0.2.10, numpy, published results, and a grid computed to 60 digits.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;
use std::sync::Arc;

use seqsluice::assoc::{
    Cell, CudaEvaluator, DeviceEvaluator, Evaluator, Evidence, Model, Prior, Test,
};
use seqsluice::gpu::{Gpu, Stream};

use super::shell_in;
use crate::shell::{Shell, rows};

const SALMON: &str = "salmon/markers.tsv.gz -p salmon/popmap.tsv -d 3 -G fam1,fam2 --classic";
const SALMON_23: &str = "salmon/markers.tsv.gz -p salmon/popmap.tsv -G fam2,fam3 --classic";
const SIM: &str = "sim/expected/rsx.process.tsv.gz -p sim/popmap.tsv -d 3 -G M,F --classic";
const AS_RSX: &str = "--all-classes --posterior-null-family fixed";

/// Every cell has to be the peer's, or within `tolerance` of it; and so has `n_markers`. The peers
/// floor p at 1e-16, and then correct that.
#[track_caller]
fn assert_conforms(shell: &Shell, script: &str, expected: &str, tolerance: f64) {
    let [ours, theirs] =
        [script, &format!("gzip -dcf {expected}")].map(|script| shell.text(script));
    let markers = |text: &str| {
        text.lines().next()?.split(';').find(|pair| pair.starts_with("n_markers")).map(String::from)
    };
    assert_eq!(markers(&ours), markers(&theirs), "{expected}");
    let lines = |text| {
        Vec::from_iter(
            str::lines(text).filter(|line| !line.starts_with("#source")).map(str::trim_end),
        )
    };
    let (ours, theirs) = (lines(&ours), lines(&theirs));
    assert!(
        ours.len() == theirs.len() && ours.len() > 1,
        "{expected}: {} lines, not {}",
        ours.len(),
        theirs.len()
    );
    for (our_line, their_line) in ours.iter().zip(theirs) {
        let is_close =
            |(ours, theirs): (&str, &str)| match (ours.parse::<f64>(), theirs.parse::<f64>()) {
                _ if ours == theirs => true,
                (Ok(ours), Ok(theirs)) => {
                    (ours - theirs).abs() < tolerance * theirs.abs()
                        || (their_line.contains("\t1e-16\t") && ours < theirs)
                }
                _ => false,
            };
        let is_same = our_line.split('\t').count() == their_line.split('\t').count()
            && our_line.split('\t').zip(their_line.split('\t')).all(is_close);
        assert!(is_same, "{expected}:\n{our_line}\n{their_line}");
    }
}

fn assert_tables_conform(backend: &str) {
    let shell = shell_in("markers");
    let check = |script: &str, expected: &str, tolerance| {
        assert_conforms(&shell, &format!("{script} --backend {backend}"), expected, tolerance)
    };
    for test in ["chisq", "fisher", "gtest"] {
        for correction in ["bonferroni", "fdr", "none"] {
            let script = format!("assoc-signif {SALMON} --test {test} --correction {correction}");
            check(&script, &format!("salmon/expected/rsx.signif.{test}.{correction}.tsv*"), 0.0);
        }
    }
    let fixed = "-S 0.01 --posterior-threshold 0.8 --bayes-factor-threshold 1000 --prior-probability 0.001 \
        --linked-probability 0.8 --null-prevalence 0.4 --group1-linked-weight 0.7";
    let beta = "--all-classes --bayes-factor-threshold 1000 --posterior-linked-family beta --posterior-null-family beta \
        --posterior-linked-alpha 9 --posterior-null-alpha 0.5 --posterior-null-beta 0.5 --bf-group1-alpha 2 \
        --bf-group1-beta 0.5 --bf-group2-alpha 0.5 --bf-group2-beta 3 --bf-null-alpha 1.5 --bf-null-beta 2.5";
    for (script, expected) in [
        (format!("assoc-signif {SALMON_23} -d 3"), "salmon/expected/radsex.signif.fam2_fam3.tsv"),
        (format!("assoc-signif {SALMON_23} -d 8"), "salmon/expected/radsex.signif.fam2_fam3.d8.tsv"),
        (format!("assoc-signif {SIM}"), "sim/expected/radsex.signif.tsv"),
        (format!("assoc-signif {SIM} -a"), "sim/expected/radsex.signif.fa"),
        (format!("assoc-signif {SIM} --bayes --posterior-null-family fixed"), "sim/expected/rsx.signif.bayes.tsv"),
        ("assoc-signif medaka/radsex.signif.tsv -p medaka/popmap.tsv --classic".into(), "medaka/radsex.signif.tsv"),
        (format!("assoc-triage {SIM} {AS_RSX}"), "sim/expected/rsx.triage.tsv"),
        (format!("assoc-triage {SALMON} {AS_RSX}"), "salmon/expected/rsx.triage.default.tsv.gz"),
        (format!("assoc-triage {SALMON_23} -d 8 {AS_RSX}"), "salmon/expected/rsx.triage.fam2_fam3.d8.tsv.gz"),
        (format!("assoc-triage {SALMON} {AS_RSX} {fixed}"), "salmon/expected/rsx.triage.fixed.tsv.gz"),
        (format!("assoc-triage {SALMON} {beta}"), "salmon/expected/rsx.triage.beta.tsv.gz"),
        (format!("assoc-triage salmon/markers.tsv.gz -p salmon/popmap.arbitrary.tsv -d 3 -G A,B --classic {AS_RSX}"), "salmon/expected/rsx.triage.arbitrary.tsv.gz"),
        (format!("marker-table distrib {SALMON}"), "salmon/expected/rsx.distrib.fam1_fam2.tsv"),
        (format!("marker-table distrib {SALMON_23} -d 3"), "salmon/expected/rsx.distrib.fam2_fam3.tsv"),
        (format!("marker-table distrib {SIM}"), "sim/expected/rsx.distrib.tsv"),
        (format!("marker-table subset {SIM} -m 12 -N 1"), "sim/expected/radsex.subset.tsv"),
        ("marker-table freq salmon/markers.tsv.gz -d 3".into(), "salmon/expected/radsex.freq.tsv"),
        ("marker-table freq sim/expected/rsx.process.tsv.gz -d 3".into(), "sim/expected/rsx.freq.tsv"),
        ("marker-table depth salmon/markers.tsv.gz -p salmon/popmap.tsv".into(), "salmon/expected/rsx.depth.tsv"),
        ("marker-table depth sim/expected/rsx.process.tsv.gz -p sim/popmap.tsv".into(), "sim/expected/rsx.depth.tsv"),
        ("marker-table build sim/reads --classic".into(), "sim/expected/rsx.process.tsv.gz"),
        ("marker-table build -i sim/reads -d 5 --memory 9K --classic".into(), "sim/expected/rsx.process.d5.tsv"),
        ("marker-table merge --classic <(marker-table build --classic sim/reads/f*) <(marker-table build --classic sim/reads/m*)".into(), "sim/expected/rsx.merge.tsv.gz"),
    ] {
        check(&script, expected, 0.0);
    }
    // RADSex's Bias is a 32-bit float. rsx leaves some rows out of this one command's FDR.
    check(
        &format!("marker-table distrib {SALMON_23} -d 3"),
        "salmon/expected/radsex.distrib.fam2_fam3.tsv",
        2e-5,
    );
    check(
        &format!("marker-map index sim/genome.fa | marker-map align - {SIM}"),
        "sim/expected/radsex.map.tsv",
        2e-5,
    );
    let without_q = "| cut -f 1-4,7-";
    let script = format!(
        "marker-table distrib {SALMON} --test fisher --correction fdr --bayes --null-prevalence 0.5 --backend {backend} {without_q}"
    );
    assert_conforms(
        &shell,
        &script,
        &format!("salmon/expected/rsx.distrib.fisher.fdr.bayes.tsv {without_q}"),
        1e-12,
    );
}

fn assert_pca_conforms(backend: &str) {
    let shell = shell_in("markers");
    let assert_close = |ours: &str, theirs: &str, tolerance: f64| {
        assert!(
            (ours.parse::<f64>().unwrap().abs() - theirs.parse::<f64>().unwrap().abs()).abs()
                <= tolerance,
            "{ours} {theirs}"
        );
    };
    let pca = |flags: &str| {
        shell.text(&format!(
            "gram-pca salmon/markers.tsv.gz -d 3 --classic --eigenvalues e.tsv --backend {backend} {flags}"
        ))
    };
    for (flags, expected, components) in [
        ("", "numpy.scores.marker_centred.tsv", 5),
        ("--center individuals", "rsx.pca/loadings.tsv", 10),
    ] {
        let (ours, theirs) = (pca(flags), shell.text(&format!("cat salmon/expected/{expected}")));
        assert_eq!(rows(&ours).len(), 96);
        for (ours, theirs) in rows(&ours).iter().zip(rows(&theirs)) {
            assert_eq!(ours["individual"], theirs["individual"]);
            for name in (1..=components).map(|component| format!("PC{component}")) {
                assert_close(ours[&*name], theirs[&*name], 1.1e-6);
                assert!(
                    !flags.is_empty()
                        || ours[&*name].starts_with('-') == theirs[&*name].starts_with('-')
                );
            }
        }
    }
    let numpy = shell.text("cat salmon/expected/numpy.eigenvalues.tsv");
    let numpy = rows(&numpy);
    let forms = numpy.chunk_by(|a, b| a["form"] == b["form"]);
    assert_eq!(forms.clone().count(), 3);
    for (flags, theirs) in ["--center individuals", "", "--values presence"].into_iter().zip(forms)
    {
        pca(flags);
        for (ours, theirs) in rows(&shell.text("cat e.tsv")).iter().zip(theirs) {
            assert_close(ours["eigenvalue"], theirs["eigenvalue"], 1e-3);
            assert_close(ours["variance_fraction"], theirs["variance_fraction"], 1e-6);
        }
    }
}

fn assert_grid_conforms(evaluate: impl Fn(&Evaluator, &[Cell]) -> Vec<Evidence>) {
    let grid = shell_in("markers").text("gzip -dc grid.tsv.gz");
    let grid = rows(&grid);
    assert_eq!(grid.len(), 2550);
    // Some of the numbers are outside the range of an f64.
    let ln = |text: &str| {
        let (mantissa, tens) = text.split_once('e').unwrap_or((text, "0"));
        mantissa.parse::<f64>().unwrap().ln() + tens.parse::<f64>().unwrap() * LN_10
    };
    let rsx = Model { null: Prior::Fixed(0.5), ..Model::default() };
    let alternative = Model {
        linked: Prior::Beta(9.0, 1.0),
        null: Prior::Beta(0.5, 0.5),
        separate: [Prior::Beta(2.0, 0.5), Prior::Beta(0.5, 3.0)],
        shared: Prior::Beta(1.5, 2.5),
        ..Model::default()
    };
    for alike in grid.chunk_by(|a, b| (a["n1"], a["n2"]) == (b["n1"], b["n2"])) {
        let sizes = ["n1", "n2"].map(|size| alike[0][size].parse().unwrap());
        let cells: Vec<_> = alike
            .iter()
            .map(|row| Cell { a: row["a"].parse().unwrap(), b: row["b"].parse().unwrap() })
            .collect();
        for (test, p, model, suffix) in [
            (Test::Chisq, "p_chisq", &rsx, ""),
            (Test::Fisher, "p_fisher", &alternative, "_alt"),
            (Test::Gtest, "p_gtest", &rsx, ""),
        ] {
            let evidence = evaluate(&Evaluator::new(sizes, test, model).unwrap(), &cells);
            assert_eq!(evidence.len(), alike.len());
            for (row, found) in alike.iter().zip(evidence) {
                let column = |name: &str| row[&*format!("{name}{suffix}")];
                let errors = [
                    found.ln_p - ln(row[p]),
                    found.ln_bayes_factor - ln(column("bayes_factor")),
                    found.log_odds - column("log_odds").parse::<f64>().unwrap(),
                    found.posterior() - ln(column("posterior")).exp(),
                ];
                assert!(
                    errors.iter().all(|error| error.abs() < 1e-9),
                    "{test:?} {errors:?} {row:?}"
                );
            }
        }
    }
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn tables_are_the_peers() {
    assert_tables_conform("cpu");
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn components_are_numpys_and_rsxs() {
    assert_pca_conforms("cpu");
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn evidence_meets_the_grid() {
    assert_grid_conforms(|evaluator, cells| {
        cells.iter().map(|&cell| evaluator.evidence(cell)).collect()
    });
}

#[test]
#[ignore = "needs a GPU and SEQSLUICE_DATA"]
fn gpu_tables_and_components_are_the_peers() {
    assert_tables_conform("cuda");
    assert_pca_conforms("cuda");
}

#[test]
#[ignore = "needs a GPU and SEQSLUICE_DATA"]
fn gpu_evidence_meets_the_grid() {
    let gpu = Gpu::open(0).unwrap();
    assert_grid_conforms(|evaluator, cells| {
        let mut stream = Stream::new(&gpu).unwrap();
        let mut on_gpu = CudaEvaluator::new(
            Arc::new(DeviceEvaluator::upload(&gpu, evaluator).unwrap()),
            &stream,
        )
        .unwrap();
        on_gpu.stage(&mut stream, cells).unwrap();
        on_gpu.evaluate(&mut stream, evaluator.test()).unwrap();
        stream.wait().unwrap();
        on_gpu.evidence().to_vec()
    });
}

/// The published tables are not to be had, but each row has its counts. The markers that had no
/// call are stood in for by ones in a single individual of neither group.
#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn published_triage_is_reproduced() {
    let shell = shell_in("markers");
    for (study, flags) in [
        ("danio_albolineatus", ""),
        ("notothenia_rossii", ""),
        ("plecoglossus_altivelis", ""),
        ("tinca_tinca", ""),
        ("tinca_tinca.prior0.1_linked0.8", "--prior-probability 0.1 --linked-probability 0.8"),
    ] {
        let file = format!("published-triage/{study}.tsv.gz");
        let published = shell.text(&format!("gzip -dc {file}"));
        let markers: usize =
            published.lines().next().unwrap().rsplit(':').next().unwrap().parse().unwrap();
        let published = rows(&published);
        let number = |row: usize, group, what| {
            published[row][&*format!("{group}_{what}")].parse::<usize>().unwrap()
        };
        let members: Vec<_> = ["Group1", "Group2"]
            .into_iter()
            .flat_map(|group| (0..number(0, group, "Total")).map(move |member| (group, member)))
            .collect();
        shell.write(
            "p.tsv",
            String::from_iter(
                members
                    .iter()
                    .map(|(group, member)| format!("{group}_{member}\t{}\n", published[0][group])),
            ),
        );

        let mut table = format!(
            "id\tsequence\tother{}\n",
            String::from_iter(members.iter().map(|(group, member)| format!("\t{group}_{member}")))
        );
        for (index, row) in published.iter().enumerate() {
            let cells = members.iter().map(|&(group, member)| {
                if member < number(index, group, "Present") { "\t10" } else { "\t9" }
            });
            table +=
                &format!("{}\t{}\t0{}\n", row["id"], row["sequence"], String::from_iter(cells));
        }
        shell.write(
            "t.tsv",
            table
                + &format!("x\tA\t10{}\n", "\t0".repeat(members.len()))
                    .repeat(markers - published.len()),
        );
        assert_conforms(
            &shell,
            &format!("assoc-triage t.tsv -p p.tsv -d 10 --classic {AS_RSX} {flags} | grep -v ^x"),
            &file,
            0.0,
        );

        let strict = |table: &[crate::shell::Row]| {
            table.iter().filter(|row| row["Strict_Call"] == "true").count()
        };
        assert_eq!(
            strict(&rows(
                &shell.text(&format!("assoc-triage t.tsv -p p.tsv -d 10 --classic {flags}"))
            )),
            strict(&published)
        );
    }
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn an_arbitrary_split_has_no_posterior_call_by_default() {
    let shell = shell_in("markers");
    let classes = |flags: &str| {
        let table = shell.text(&format!(
            "assoc-triage salmon/markers.tsv.gz -p salmon/popmap.arbitrary.tsv -d 3 {flags}"
        ));
        let mut classes = BTreeMap::<String, usize>::new();
        rows(&table)
            .iter()
            .for_each(|row| *classes.entry(row["Candidate_Class"].into()).or_default() += 1);
        classes
    };
    assert_eq!(classes(""), BTreeMap::new());
    assert_eq!(classes("--classic"), BTreeMap::new());
    assert_eq!(classes("--classic --posterior-null-family fixed")["posterior_only"], 4592);
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn a_split_by_library_size_has_no_call_by_default() {
    let shell = shell_in("markers");
    let calls = |command: &str| {
        rows(&shell.text(&format!("{command} salmon/markers.tsv.gz -p salmon/popmap.by_size.tsv")))
            .len()
    };
    for depth in [1, 3, 5] {
        for command in [
            "assoc-signif",
            "assoc-signif --correction permutation",
            "assoc-signif --correction fdr",
            "assoc-triage",
        ] {
            assert_eq!(calls(&format!("{command} -d {depth}")), 0, "{command} -d {depth}");
        }
    }
    assert!(calls("assoc-signif -d 5 --classic") > 0);
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn the_first_component_follows_family_and_not_reads() {
    let shell = shell_in("markers");
    let table =
        shell.text("gram-pca salmon/markers.tsv.gz -p salmon/popmap.tsv --eigenvalues e.tsv");
    let mut families = BTreeMap::<_, Vec<f64>>::new();
    for row in rows(&table) {
        families.entry(row["group"]).or_default().push(row["PC1"].parse().unwrap());
    }
    // The scores sum to 0.
    let between = |scores: &Vec<f64>| scores.iter().sum::<f64>().powi(2) / scores.len() as f64;
    let total: f64 = families.values().flatten().map(|score| score * score).sum();
    assert!(families.values().map(between).sum::<f64>() > 0.8 * total);
    let with_reads = shell.columns("sed 3q e.tsv", "r2_with_log_reads");
    assert!(with_reads.parse::<f64>().unwrap() < 0.1, "{with_reads}");
}

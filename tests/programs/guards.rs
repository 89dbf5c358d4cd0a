//! The defaults of the RAD-seq tools, on studies with the troubles of real ones.

use fastrand::Rng;

use crate::shell::{Shell, fasta, rows};

const LINKED: usize = 12;
const TAG: usize = 48;
/// The genome has the loci in order, this far apart, and the linked ones from this one on.
const SPACING: usize = 100;
const FIRST_LINKED: usize = 500;
const LOCI: usize = 1500;
const TOOLS: [&str; 4] =
    ["assoc-signif", "assoc-triage", "marker-table distrib", "marker-map align g.fmi"];

/// Individuals `a0` and on have the `y` markers, and `b0` and on do not. The popmap calls them M and F.
struct Study {
    each: usize,
    /// The reads of one copy of a usual locus, by group and number.
    depth: fn(usize, usize) -> f64,
    /// The share of `a` that is from the lake, and of `b` from the river, and how far those have drifted.
    from_lake: f64,
    drift: f64,
    /// The most by which the logarithm of a locus's yield differs between the groups.
    lanes: f64,
    errors: usize,
}

const CLEAN: Study = Study {
    each: 24,
    depth: |_, number| 6.0 + (number % 5) as f64,
    from_lake: 0.5,
    drift: 0.0,
    lanes: 0.0,
    errors: 0,
};
const SHALLOW: Study =
    Study { depth: |side, number| [9.0, 2.0][side] + (number % 3) as f64, ..CLEAN };
const LAKES: Study = Study { each: 40, from_lake: 0.85, drift: 1.2, ..CLEAN };

impl Study {
    /// Has `t.tsv`, `p.tsv`, `waters.tsv`, and `g.fa` with its `g.fmi`.
    fn make(&self) -> Shell {
        let (mut shell, mut rng) = (Shell::new(), Rng::with_seed(7));
        let fish =
            Vec::from_iter((0..2 * self.each).map(|fish| (fish / self.each, fish % self.each)));
        let water = |(side, number): (usize, usize)| {
            side ^ usize::from(number as f64 >= self.from_lake * self.each as f64)
        };
        let name = |(side, number): (usize, usize)| format!("{}{number}", ["a", "b"][side]);
        let genome = shell.bases(LOCI * SPACING);
        let mut table = format!(
            "id\tsequence\t{}\n",
            Vec::from_iter(fish.iter().copied().map(name)).join("\t")
        );
        for locus in 0..LOCI {
            let is_linked = (FIRST_LINKED..FIRST_LINKED + LINKED).contains(&locus);
            let (mean, gap, gain) =
                (rng.f64(), self.drift * (rng.f64() - 0.5), 0.4 + 1.2 * rng.f64());
            let lanes = [(self.lanes * (rng.f64() + rng.f64() - 1.0)).exp(), 1.0];
            let mut alleles = [String::new(), String::new()];
            for &(side, number) in &fish {
                let frequency = mean + [gap, -gap][water((side, number))];
                let copies = if is_linked {
                    1 - side
                } else {
                    (0..2).filter(|_| rng.f64() < frequency).count()
                };
                for (cells, copies) in alleles.iter_mut().zip([2 - copies, copies]) {
                    let chance = (self.depth)(side, number) * gain * lanes[side] / 40.0;
                    *cells +=
                        &format!("\t{}", (0..40 * copies).filter(|_| rng.f64() < chance).count());
                }
            }
            let tag = &genome[locus * SPACING..][..TAG];
            let other = format!(
                "{}{}{}",
                &tag[..20],
                if &tag[20..21] == "A" { "C" } else { "A" },
                &tag[21..]
            );
            let [first, second] = if is_linked { ["x", "y"] } else { ["u", "v"] };
            table += &format!(
                "{first}{locus}\t{tag}{}\n{second}{locus}\t{other}{}\n",
                alleles[0], alleles[1]
            );
        }
        for error in 0..self.errors {
            let before = error % fish.len();
            table += &format!(
                "e{error}\tA{}\t1{}\n",
                "\t0".repeat(before),
                "\t0".repeat(fish.len() - 1 - before)
            );
        }
        shell.write("t.tsv", table);
        shell.write(
            "p.tsv",
            String::from_iter(
                fish.iter().map(|&own| format!("{}\t{}\n", name(own), ["M", "F"][own.0])),
            ),
        );
        shell.write(
            "waters.tsv",
            String::from_iter(
                fish.iter()
                    .map(|&own| format!("{}\t{}\n", name(own), ["lake", "river"][water(own)])),
            ),
        );
        shell.write("g.fa", fasta("NC_000001.1", &genome));
        shell.run("marker-map index g.fa -o g.fmi");
        shell
    }
}

/// The `y` markers that `assoc-signif` or `assoc-triage` writes, and its false calls.
#[track_caller]
fn calls(shell: &Shell, command: &str) -> (usize, usize) {
    let ids = shell.columns(&format!("{command} t.tsv -p p.tsv"), "id");
    (ids.matches('y').count(), ids.matches(['u', 'v', 'e']).count())
}

/// Each tool makes many false calls without the guards, and none with them. The `guard` says that it did that.
#[track_caller]
fn assert_guarded(shell: &Shell, flags: &str, guard: &str) {
    let (_, unguarded) =
        calls(shell, &format!("assoc-signif {flags} --classic --test fisher --correction tarone"));
    assert!(unguarded >= 5, "{unguarded}");
    for command in [
        "assoc-triage",
        "assoc-signif --test gtest",
        "assoc-signif --test chisq --correction bonferroni",
        "assoc-signif --correction fdr -S 0.01",
        "assoc-signif --correction permutation --permutations 500",
        "assoc-signif",
    ] {
        let (found, false_calls) = calls(shell, &format!("{command} {flags}"));
        assert!(found >= LINKED / 3 && false_calls == 0, "{command}: {found}, {false_calls}");
    }
    let ids = shell.columns(&format!("assoc-signif t.tsv -p p.tsv {flags} --metrics m.json"), "id");
    let removed =
        shell.json("m.json")[format!("calls_that_{guard}_could_explain")].as_u64().unwrap();
    assert!(removed >= unguarded as u64, "{removed} of {unguarded}");

    let map = format!("marker-map align g.fmi t.tsv -p p.tsv {flags}");
    assert_eq!(shell.columns(&format!("{map} | grep -v False"), "Marker_id"), ids);
    assert_eq!(shell.columns(&map, "Removed").matches(guard).count() as u64, removed);
    let cells = shell.text(&format!("marker-table distrib t.tsv -p p.tsv {flags} | grep -v False"));
    let sum = |column| {
        rows(&cells).iter().map(|row| row[column].parse::<usize>().unwrap()).sum::<usize>()
    };
    assert!(sum("Markers") == ids.split(' ').count() && sum("Removed") >= unguarded);
}

#[test]
fn a_shallow_group_makes_no_false_call() {
    assert_guarded(&SHALLOW.make(), "-d 4", "depth");
}

#[test]
fn populations_make_no_false_call_whether_they_are_given_or_not() {
    let shell = LAKES.make();
    assert_guarded(&shell, "", "structure");
    for tool in TOOLS {
        for flags in ["", "--strata waters.tsv"] {
            let messages = shell.run(&format!("{tool} t.tsv -p p.tsv {flags}")).1;
            assert!(
                messages.contains("M and F differ genome-wide")
                    && messages.contains("system XY, by 12 male"),
                "{messages}"
            );
        }
    }
}

#[test]
fn strata_remove_a_marker_of_a_structure_that_the_table_does_not_show() {
    let shell = Study { drift: 0.0, ..LAKES }.make();
    shell.run(r"(printf 'v\tACGT'; sed 's/.*lake/\t9/; s/.*river/\t0/' waters.tsv | tr -d '\n'; echo) >> t.tsv");
    for tool in ["assoc-signif", "assoc-triage"] {
        assert_eq!(calls(&shell, tool), (LINKED, 1));
        assert_eq!(calls(&shell, &format!("{tool} --strata waters.tsv")), (LINKED, 0));
    }
}

#[test]
fn groups_that_are_two_populations_are_told_so() {
    let shell = Study { from_lake: 1.0, drift: 0.5, ..LAKES }.make();
    assert!(calls(&shell, "assoc-signif --classic").1 > 50);
    assert_eq!(calls(&shell, "assoc-signif").1, 0);
    assert!(
        shell.run("assoc-signif t.tsv -p p.tsv").1.contains("times as much as chance makes them")
    );
}

#[test]
fn a_lane_for_each_group_makes_no_false_call() {
    let shell = Study { each: 40, depth: |_, _| 3.0, lanes: 1.8, ..CLEAN }.make();
    assert_guarded(&shell, "", "structure");
    assert!(shell.run("assoc-signif t.tsv -p p.tsv").1.contains("M and F differ genome-wide"));
}

#[test]
fn read_errors_cost_a_small_study_nothing_and_one_that_is_too_small_says_so() {
    let shell = Study { each: 12, errors: 20_000, ..CLEAN }.make();
    assert_eq!(calls(&shell, "assoc-signif --classic"), (0, 0));
    assert_eq!(calls(&shell, "assoc-signif"), (LINKED, 0));
    let warning = "no marker could be significant with 5 M and 5 F";
    for tool in TOOLS {
        let messages = shell.run(&format!("{tool} t.tsv -p <(grep '^.[0-4]\\b' p.tsv)")).1;
        assert!(messages.contains(warning) && messages.contains("system unclear"), "{messages}");
    }
}

fn with_failures() -> Shell {
    let depth = |side, number| match (side, number) {
        (0, 1..3) => 0.1,
        (0, 3) => 1.0,
        _ => (CLEAN.depth)(side, number),
    };
    let shell = Study { depth, ..CLEAN }.make();
    shell.run(r"sed -i 's/^a7\tM/a7\tF/' p.tsv");
    shell
}

#[test]
fn failed_and_shallow_libraries_are_not_taken_for_mislabelled() {
    let shell = with_failures();
    for tool in TOOLS {
        let messages = shell.run(&format!("{tool} t.tsv -p p.tsv")).1;
        assert!(
            messages.contains("left out 2 failed libraries")
                && messages.contains("group: a1, a2\n"),
            "{messages}"
        );
        assert!(messages.contains("than their own: a7 (at 12 of 12 markers)\n"), "{messages}");
    }
    shell.run("assoc-signif t.tsv -p p.tsv --individuals i.tsv --plot heat.svg");
    let flagged = shell.columns("grep -E '^indiv|true' i.tsv", "individual:suspect:failed");
    assert_eq!(flagged, "a1:false:true a2:false:true a7:true:false");
    let svg = shell.text("cat heat.svg");
    assert!(
        svg.matches("<rect").count() > LINKED * 48
            && svg.contains("failed")
            && svg.contains("y500")
    );
    assert_eq!(
        shell.columns("assoc-triage t.tsv -p p.tsv | sed -n 1,3p", "Group1_Total:Group2_Total"),
        "21:25"
    );
}

#[test]
fn the_system_follows_the_sexes_names_and_not_their_order() {
    let shell = CLEAN.make();
    let system = |edit: &str, flags: &str| {
        shell.run(&format!("assoc-signif t.tsv -p <(sed '{edit}' p.tsv) {flags} --metrics m.json"));
        shell.json("m.json")["system"].as_str().map(String::from)
    };
    assert_eq!(system("", "").unwrap(), "XY");
    assert_eq!(system("", "-G F,M").unwrap(), "XY");
    assert_eq!(system("s/M/Female/; s/F$/Male/", "").unwrap(), "ZW");
    assert_eq!(system("1~2s/F/M/; t; 1~2s/M/F/", "").unwrap(), "unclear");
    assert_eq!(system("s/M/worker/; s/F/queen/", ""), None);
    // At this depth two copies of an X's marker are present where one is not.
    shell.run("grep -v ^y t.tsv > x.tsv; assoc-signif x.tsv -p p.tsv -d 10 --metrics m.json");
    assert_ne!(shell.json("m.json")["system"], "ZW");
}

#[test]
fn regions_and_details_give_the_bounds_the_partners_and_the_flanks() {
    let shell = CLEAN.make();
    let genome = shell.text("sed 1d g.fa | tr -d '\\n'");
    let (start, end) = (FIRST_LINKED * SPACING, (FIRST_LINKED + LINKED - 1) * SPACING + TAG);
    shell.run(r"grep -P '^y500\t' t.tsv | sed 's/^y500\t[ACGT]*/y\tGATTACAGATTACAGGATTACACCATTAGACCATTAGAAG/' > y; cat y >> t.tsv");
    shell.run("(echo '>turned'; sed 1d g.fa | tr -d '\\n' | rev | tr ACGT TGCA) | marker-map index -o turned.fmi");
    for (index, contig, strand, span) in [
        ("g", "NC_000001.1", "+", [start, end]),
        ("turned", "turned", "-", [genome.len() - end, genome.len() - start]),
    ] {
        let messages = shell.run(&format!("marker-map align {index}.fmi t.tsv -p p.tsv --regions r.bed --details d.tsv --plot m.svg")).1;
        assert!(
            messages
                .contains(&format!("12 of 13 significant markers placed, 12 of them in {contig}:")),
            "{messages}"
        );
        let region = shell.columns("cat r.bed", "#contig:start:end:markers:direction");
        assert_eq!(region, format!("{contig}:{}:{}:12:M-biased", span[0], span[1]));
        assert!(shell.text("cat m.svg").contains(&format!("Position on {contig}")));
        let details = shell.text("cat d.tsv");
        assert_eq!(rows(&details).len(), LINKED + 1);
        for row in rows(&details) {
            let cells =
                |names: &str| Vec::from_iter(names.split(' ').map(|name| row[name])).join(" ");
            let Ok(locus) = row["id"][1..].parse::<usize>() else {
                assert_eq!(cells("contig position region left_flank partner_id"), "NA NA NA NA NA");
                continue;
            };
            let (at, expected) =
                (locus * SPACING, format!("M-biased 0 {strand} region1 x{locus} 1"));
            assert_eq!(
                cells("direction F_carriers strand region partner_id partner_edits"),
                expected
            );
            assert_eq!(
                cells("left_flank partner_sequence right_flank").replace(' ', ""),
                genome[at - 150..at + TAG + 150]
            );
        }
    }
}

#[test]
fn a_filtered_table_carries_its_test_and_its_guards() {
    for (shell, depth) in
        [(SHALLOW.make(), "-d 4"), (LAKES.make(), ""), (with_failures(), "-G F,M")]
    {
        let subset = format!("marker-table subset t.tsv -p p.tsv {depth} -i 8");
        shell.assert_same(
            &format!("{subset} | assoc-signif -p p.tsv"),
            &format!("assoc-signif t.tsv -p p.tsv {depth}"),
        );
        for flags in [
            "",
            "--classic",
            "--test gtest -S 0.01",
            "--correction fdr",
            "--correction permutation --permutations 200",
        ] {
            let flags = format!("t.tsv -p p.tsv {depth} {flags}");
            let piped = format!("assoc-signif {flags} | marker-map align g.fmi -p p.tsv");
            shell.assert_same(&piped, &format!("marker-map align g.fmi {flags} | grep -v False"));
        }
    }
}

fn assert_nothing_changes_the_bytes(settings: &[&str]) {
    let depth = |side, number| if number == 5 { 0.1 } else { (SHALLOW.depth)(side, number) };
    let shell = Study { depth, errors: 30_000, ..LAKES }.make();
    for tool in TOOLS.iter().chain(&["gram-pca"]) {
        let expected = format!("{tool} t.tsv -p p.tsv -d 2 -T 1 --backend cpu");
        for setting in settings {
            shell.assert_same(&format!("{setting} {tool} t.tsv -p p.tsv -d 2 $ON"), &expected);
            shell.assert_same(
                &format!("{setting} gzip -1 < t.tsv | {tool} -p p.tsv -d 2 $ON"),
                &expected,
            );
        }
    }
}

#[test]
fn threads_pipes_and_instruction_sets_change_nothing() {
    assert_nothing_changes_the_bytes(&["ON='-T 4';", "export SEQSLUICE_SIMD=portable;"]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_changes_nothing() {
    assert_nothing_changes_the_bytes(&["ON='--backend cuda';"]);
}

#[test]
fn the_first_component_is_the_populations_and_not_the_library_sizes() {
    let depth = |_, number| if number == 0 { 0.0 } else { 1.5f64.powi(number as i32 % 8) };
    let shell = Study { depth, from_lake: 0.5, drift: 0.4, errors: 5000, ..CLEAN }.make();
    let r2 = |flags| {
        shell.run(&format!("gram-pca t.tsv -p waters.tsv --eigenvalues e.tsv -o pca.tsv {flags}"));
        shell.columns("sed 3q e.tsv", "r2_with_log_reads").parse::<f64>().unwrap()
    };
    assert!(r2("--classic") > 0.5 && r2("--plot pca.svg") < 0.05);
    let scores = shell.text(r"grep -vP '^[ab]0\t' pca.tsv");
    let sides = Vec::from_iter(
        rows(&scores).iter().map(|row| (row["group"] == "lake") == row["PC1"].starts_with('-')),
    );
    assert!(sides.iter().all(|&side| side == sides[0]));
}

//! Pairs stay together, however their reads are named and their files are given.

use super::with_everything;
use crate::shell::Shell;

const FILTER: &str = "kmer-blacklist filter -b g.kbl";

/// Writes three pairs as `x_1.fq`, `x_2.fq` and the interleaved `x.txt`. Only the second mate of the
/// second pair is from the genome. `#` in a header stands for the pair, and `%` for the mate.
fn write_pairs(shell: &mut Shell, header: &str) {
    let host = shell.text("sed -n 2p r.fq");
    let mut files = [String::new(), String::new(), String::new()];
    for (pair, mate) in (1..4).flat_map(|pair| [(pair, 1), (pair, 2)]) {
        let letters = if (pair, mate) == (2, 2) { host.trim().into() } else { shell.bases(100) };
        let header = header.replacen('#', &pair.to_string(), 1).replace('%', &mate.to_string());
        for file in [0, mate] {
            files[file] += &format!("@{header}\n{letters}\n+\n{}\n", "I".repeat(100));
        }
    }
    ["x.txt", "x_1.fq", "x_2.fq"]
        .into_iter()
        .zip(files)
        .for_each(|(name, text)| shell.write(name, text));
}

#[test]
fn mates_are_found_in_two_files_or_one_unless_single_is_given() {
    let mut shell = with_everything();
    for header in [
        "r#/%",
        "A:1:# %:N:0:ACGT",
        "SRR9.# x",
        "SRR9.#.%",
        "V35L1C001R001000#/%:UMI_ACGTA",
        "M1:7:FC:1:1101:#:9.%:N:0:15#0/%",
    ] {
        write_pairs(&mut shell, header);
        for given in [
            "x_1.fq -2 x_2.fq",
            "x_?.fq",
            "x_2.fq x_1.fq",
            "x.txt",
            "< x.txt",
            "--interleaved x.txt",
        ] {
            shell.assert_same(&format!("{FILTER} {given} # {header}"), "sed 9,16d x.txt");
        }
        for given in ["x_?.fq", "x.txt"] {
            shell.assert_same(
                &format!("{FILTER} {given} -o 1.fq -O 2.fq; cat 1.fq 2.fq"),
                "sed -s 5,8d x_?.fq",
            );
        }
        shell.assert_same(&format!("{FILTER} --single x.txt"), "sed 13,16d x.txt");
        shell.assert_same(&format!("{FILTER} --single x_?.fq"), "cat x_1.fq; sed 5,8d x_2.fq");

        assert_eq!(shell.columns("sketch x_?.fq --format info", "name:records"), "x:6");
        shell
            .assert_same("marker-table build x.txt | sed 2d", "marker-table build x_?.fq | sed 2d");
        for flag in ["--mates both", "--single"] {
            assert_eq!(
                shell.text(&format!("marker-table build x.txt {flag} | grep -c ^[0-9]")),
                "6\n"
            );
        }
    }
}

#[test]
fn an_orphan_among_interleaved_mates_is_judged_alone_unless_pairs_are_insisted_on() {
    let mut shell = with_everything();
    write_pairs(&mut shell, "r#/%");
    shell.run("sed 5,8d x.txt > odd.fq");
    shell.assert_same(&format!("{FILTER} odd.fq"), "sed 5,12d odd.fq");
    shell.assert_fails(
        &format!("{FILTER} odd.fq -o 1.fq -O 2.fq"),
        2,
        "read r1/1 has none beside it",
    );
    shell.assert_fails(&format!("head -n 12 x.txt | {FILTER} --interleaved -o out"), 1, "r2/1");
}

#[test]
fn numbered_single_reads_are_not_taken_for_mates() {
    let mut shell = with_everything();
    for header in ["SRR9.%", "read_%", "same"] {
        write_pairs(&mut shell, header);
        shell.run(
            "sed -n 9,16p x.txt > two.fq; [[ $(head -n 1 two.fq) != @same ]] || cp x.txt two.fq",
        );
        assert!(shell.run(&format!("{FILTER} two.fq")).1.contains("1 dropped"), "{header}");
    }
}

#[test]
fn one_file_is_not_its_own_mates() {
    let mut shell = with_everything();
    write_pairs(&mut shell, "r#/%");
    shell.run("ln -s r.fq link.fq; cp x_1.fq copy.fq");
    shell.assert_fails(
        &format!("{FILTER} r.fq -2 link.fq -o out"),
        2,
        "r.fq is given as its own mates",
    );
    shell.assert_fails(
        &format!("{FILTER} x_1.fq -2 copy.fq -o out"),
        1,
        "one is a copy of the other",
    );
}

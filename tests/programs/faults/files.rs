//! Outputs that would land on other files, and inputs that change while they are in use.

use std::os::unix::process::CommandExt;

use super::{GUARD, TOOLS, Tool, assert_spares, bench, outputs};

#[test]
fn no_output_overwrites_an_input() {
    let shell = bench();
    let inputs = || shell.text("cksum *.*");
    let before = inputs();
    for tool in TOOLS {
        let grows = |flag| flag == "-o" && tool.command == "marker-table merge";
        for flag in tool.outputs().into_iter().filter(|&flag| !grows(flag)) {
            let script = format!("{} {flag} out/../{}", tool.line(), tool.input);
            shell.assert_fails(&script, 2, "the output would overwrite it");
        }
    }
    for script in [
        "sketch -o a.fa < a.fa",
        "ddl-search ab.ddl a.fa -o ab.ddl",
        "assoc-signif t.tsv -p p.tsv -o p.tsv",
        "kmer-blacklist -o b.kbl filter -b b.kbl a.fq",
        "ulimit -f 1000; kmer-blacklist filter -b b.kbl a.fq >> a.fq",
    ] {
        shell.assert_fails(script, 2, "the output would overwrite it");
    }
    assert_eq!(inputs(), before);
}

#[test]
fn no_output_is_read_through_a_folder_or_a_list() {
    let shell = bench();
    shell.run("mkdir in; cp a.fq in; ln -s in/a.fq link");
    let refused = |script: &str| shell.assert_fails(script, 2, "is among the inputs");
    let takes_folder =
        |tool: &&Tool| tool.input.starts_with("a.f") && tool.command != "marker-map index";
    for tool in TOOLS.iter().filter(takes_folder) {
        for flag in tool.outputs() {
            refused(&format!("{} in {flag} link", tool.command));
        }
        refused(&format!("ulimit -f 1000; trap 'rm in/z.fq' EXIT; {} in > in/z.fq", tool.command));
    }
    refused("echo in/a.fq | sketch -l - -o link");
    refused("ddl-search in a.fa -o link");
    refused("ddl-search --all-pairs in -o link");
    refused("kmer-blacklist filter -b b.kbl mates.fq -2 in -o in/a.fq");
    shell.assert_same("cat in/*", "cat a.fq");
    // What a folder does not stand for can be written there, and again.
    let twice = "for run in 1 2; do sketch in -o in/a.a48; done; cat in/a.a48";
    shell.assert_same(twice, "sketch a.fq --format a48");
}

#[test]
fn a_database_a_list_and_a_table_can_grow_in_place() {
    let shell = bench();
    shell.run("marker-table build a.fq -o more.tsv");
    for (command, file, more) in [
        ("sketch", "ab.ddl", "a.fq"),
        ("kmer-blacklist build", "b.kbl", "a.fa"),
        ("marker-table merge --classic", "t.tsv", "more.tsv"),
    ] {
        let line = format!("{command} {file} {more}");
        shell.assert_same(&line, &format!("{line} -o {file}; cat {file}"));
    }
}

#[test]
fn two_outputs_cannot_share_a_file_however_it_is_spelled() {
    let shell = bench();
    shell.run("ln -s out/new link");
    for outputs in ["-o out/new --plot ./out//new", "--gram link --plot out/new", "--plot -"] {
        assert_spares(&shell, &format!("gram-pca t.tsv {outputs}"), 2, "the same place");
    }
    assert_spares(
        &shell,
        "trap 'rm out/new' EXIT; gram-pca t.tsv --plot out/new > out/new",
        2,
        "the same place",
    );
    shell.run("gram-pca t.tsv -o /dev/null --plot /dev/null --metrics /dev/stderr");
}

#[test]
fn links_are_followed_and_stay() {
    let shell = bench();
    shell.run("ln -s o out/old; ln -s made out/new; ln -s out/new far; ln -s loop loop");
    for (link, file) in [("out/old", "out/o"), ("far", "out/made")] {
        let script = format!("sketch a.fa -o {link}; test -L {link}; cat {file}");
        shell.assert_same("sketch a.fa", &script);
    }
    for (path, cause) in [
        ("loop", "Too many levels of symbolic links"),
        ("out", "Is a directory"),
        ("absent/", "No such file"),
        ("absent/o", "No such file"),
    ] {
        let message = format!("cannot write {path}: {cause}");
        assert_spares(&shell, &format!("sketch a.fa -o {path}"), 1, &message);
    }
}

#[test]
fn write_protection_holds_and_is_met_before_any_input() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let shell = bench();
    let before = outputs(&shell);
    for (protected, cause) in [("out/o", ""), ("out", "cannot make a file in its folder: ")] {
        let script = format!("trap 'chmod u+w {protected}' EXIT; chmod a-w {protected}");
        let mut command = shell.command(&format!("{script}; sketch absent.fa -o out/o"));
        // SAFETY: this is one system call. It takes from root a right that others never had.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
                Ok(())
            })
        };
        let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(stderr.contains(&format!("cannot write out/o: {cause}Permission")), "{stderr}");
    }
    assert!(outputs(&shell) == before);
}

#[test]
fn a_mapped_file_may_be_replaced_by_name_but_not_overwritten() {
    let shell = bench();
    shell.run("mkfifo reads; touch -d yesterday b.kbl a.fmi");
    for (command, file) in [("kmer-blacklist filter -b", "b.kbl"), ("marker-map align", "a.fmi")] {
        // The pipe opens only once the tool has mapped the file.
        let meanwhile = |change: &str| {
            format!(
                "cp -p {file} mapped; trap 'rm mapped' EXIT; {GUARD} {command} mapped reads -o out/o &
                 exec 3> reads; {change}; cat a.fq >&3; exec 3>&-; wait $!"
            )
        };
        assert_spares(&shell, &meanwhile(": > mapped"), 1, "while it was in use");
        let rewritten = meanwhile(&format!("cat {file} 1<> mapped"));
        assert_spares(&shell, &rewritten, 1, "mapped was overwritten while it was in use");
        let replaced = meanwhile("echo other > new; mv new mapped") + "; cat out/o";
        shell.assert_same(&format!("{command} {file} a.fq"), &replaced);
    }
}

//! Profiles of real reads and real genomes.

use super::shell_in;
use crate::min_count::sequenced;
use crate::profile::number;

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn real_reads_of_very_uneven_coverage_are_of_their_genome() {
    let shell = shell_in("real");
    for mode in ["--profile", "--screen"] {
        let table = shell.text(&format!("ddl-search portiera.fa.gz portiera_?.fq.gz {mode}"));
        assert!(number(&table, 0, "ani") >= 99.0, "{table}");
    }
}

#[test]
#[cfg_attr(not(has_conformance_data), ignore = "needs SEQSLUICE_DATA")]
fn real_relatives_get_about_the_identity_of_their_alignment() {
    for (part, member, reference) in [
        ("real", "n_gonorrhoeae.fa.gz", "n_meningitidis.fa.gz"),
        ("ddl/genomes", "hpylori_G27.fa.gz", "hpylori_SJM180.fa.gz"),
    ] {
        let shell = shell_in(part);
        let genome = shell.text(&format!("gzip -dc {member} | grep -v '>' | tr -dc ACGT"));
        shell.write("x.fq", sequenced(1, &genome, 2.0));
        let [aligned, profiled] = [member, "x.fq --min-ani 90"]
            .map(|query| number(&shell.text(&format!("ddl-search {reference} {query}")), 0, "ani"));
        assert!((profiled - aligned).abs() < 0.8, "{member}: {profiled} for {aligned}");
    }
}

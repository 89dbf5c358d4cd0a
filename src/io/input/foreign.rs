//! Formats that are not read, known by their first bytes so that the refusal can name them.

/// What to say of input that starts so, if it is one of them.
pub fn refusal(head: &[u8]) -> Option<&'static str> {
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or(head);
    let has = |word: &[u8]| memchr::memmem::find(first_line, word).is_some();
    Some(match head {
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => "bzip2 is not read; pipe it through `bzip2 -dc`",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "xz is not read; pipe it through `xz -dc`",
        [b'P', b'K', 3, 4, ..] => "this is a zip archive or a spreadsheet; unpack or export it",
        [b'C', b'R', b'A', b'M', 1..=4, ..] => {
            "CRAM is not read; pipe it through `samtools view -u`"
        }
        _ if head.get(257..263).is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar ") => {
            "this is a tar archive; unpack it, and give its folder"
        }
        _ if head.starts_with(b"NCBI.sra") => {
            "SRA's own format is not read; convert it with `fasterq-dump`"
        }
        _ if head.starts_with(b"\x89HDF") || head.starts_with(b"\x8bPOD") => {
            "this is HDF5, FAST5 or POD5; give the basecalled reads"
        }
        _ if head.starts_with(b"##gff-version") || head.starts_with(b"#gtf-version") => {
            "GFF and GTF are not read; give the genome's FASTA"
        }
        _ if head.starts_with(b"LOCUS  ") && (has(b" bp") || has(b" aa")) => {
            "GenBank is not read; give the genome's FASTA"
        }
        _ if head.starts_with(b"ID   ") && has(b" BP.") => {
            "EMBL is not read; give the genome's FASTA"
        }
        _ if head.starts_with(b"H\tVN:Z:") => "GFA is not read; convert it with `gfatools gfa2fa`",
        _ if head.starts_with(b"##fileformat=VCF") || head.starts_with(b"BCF\x02") => {
            "VCF and BCF are not read"
        }
        _ => return None,
    })
}

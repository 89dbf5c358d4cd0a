//! Whether an input holds reads, told from its first bytes.

use super::fastx::{TextFormat, name_in};
use super::format::{ReadFormat, text_format};
use super::mates::mate_number;

/// Records that are no longer on average are not the contigs of a usual assembly.
pub const MAX_SHORT_RECORD: u64 = 1000;
/// FASTA with this many whole records in its head, most of one length, is short reads.
const MIN_SHORT_READS: usize = 6;
/// Shorter records of one length are probes, primers or k-mers.
const MIN_READ_LETTERS: usize = 50;

/// True of FASTQ, SAM and BAM, and of FASTA whose records are named or sized as only reads are.
pub fn holds_reads(head: &[u8]) -> bool {
    match text_format(head) {
        _ if ReadFormat::is_alignment(head) => true,
        Some(TextFormat::Fasta) => is_fasta_of_reads(&head.trim_ascii_start()[1..]),
        format => format.is_some(),
    }
}

/// `text` starts after the first record's mark.
fn is_fasta_of_reads(text: &[u8]) -> bool {
    let mut records = Vec::from_iter(text.split(|&byte| byte == b'>').map(|record| {
        record.split_at(memchr::memchr2(b'\n', b'\r', record).unwrap_or(record.len()))
    }));
    if is_header_of_read(records[0].0) {
        return true;
    }
    // The head may end inside the last record.
    records.pop();
    let letters = |lines: &[u8]| lines.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let lengths = Vec::from_iter(records.iter().map(|(_, lines)| letters(lines)));
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let untrimmed = lengths.iter().filter(|&&length| length == longest).count();
    lengths.len() >= MIN_SHORT_READS
        && longest >= MIN_READ_LETTERS
        && 2 * untrimmed >= lengths.len()
}

/// Whether it is in the form of a sequencer's, or of a read archive's.
fn is_header_of_read(header: &[u8]) -> bool {
    let name = name_in(header);
    let fields = |separator| Vec::from_iter(name.split(move |&byte| byte == separator));
    let is_number = |field: &[u8]| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
    let is_illumina =
        fields(b':').get(3..7).is_some_and(|place| place.iter().all(|own| is_number(own)));
    let is_pacbio = matches!(&fields(b'/')[..], [[b'm', ..], well, _, ..] if is_number(well));
    let is_nanopore = fields(b'-').iter().map(|field| field.len()).take(4).eq([8, 4, 4, 4])
        && name.get(..36).is_some_and(|id| id.iter().all(|&c| c == b'-' || c.is_ascii_hexdigit()));
    let is_archived = matches!(&fields(b'.')[..],
        [[b'S' | b'E' | b'D', b'R', b'R', run @ ..], spot, ..] if is_number(run) && is_number(spot));
    is_illumina || is_pacbio || is_nanopore || is_archived || mate_number(header).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_in_fasta_are_told_by_their_names() {
        for (header, expected) in [
            ("A00987:214:HV2LKDSX5:2:1101:9:1000 1:N:0:ACGT", true),
            ("m54238_180901_011437/4194375/ccs", true),
            ("76a5b578-7c92-458b-9981-437f48b82455_Basecall_1D runid=7", true),
            ("SRR2838702.1 length=101", true),
            ("fragment7/1", true),
            ("SRR2838702_1 ka:f:3.2", false),
            ("NC_000913.3 Escherichia coli", false),
            ("NODE_1_length_9_cov_3.5", false),
            ("chromosome:GRCh38:1:1:248956422:1_alt", false),
            ("1 dna:chromosome chromosome:GRCh38:1:1:248956422:1 REF", false),
            ("A/duck/1/2020", false),
            ("", false),
        ] {
            assert_eq!(holds_reads(format!(">{header}\nACGT").as_bytes()), expected, "{header}");
        }
    }

    #[test]
    fn short_reads_in_fasta_are_told_by_their_equal_lengths() {
        for (lengths, expected) in [
            (&[150, 150, 97, 150, 150, 120, 150, 30][..], true),
            (&[150; 5], false),
            (&[31; 20], false),
            (&[260, 255, 250, 250, 244, 230, 228, 220], false),
        ] {
            let record = |&length: &usize| format!(">r\r\n{}\r\n", "A".repeat(length));
            let text = String::from_iter(lengths.iter().map(record));
            assert_eq!(holds_reads(text.as_bytes()), expected, "{lengths:?}");
        }
    }
}

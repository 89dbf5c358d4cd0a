//! The header: the genome's sequences, the program, and the read groups.

use std::num::NonZero;

use anyhow::{Context, Result, bail, ensure};
use noodles_sam::Header;
use noodles_sam::header::ReadGroups;
use noodles_sam::header::record::value::map::{self, Map, header, program};

use crate::UsageError;
use crate::mapping::Mapper;

/// Without read groups.
pub fn of(mapper: &Mapper) -> Result<Header> {
    let mut first_line = Map::<map::Header>::default();
    first_line
        .other_fields_mut()
        .insert(header::tag::SORT_ORDER, header::sort_order::UNSORTED.into());
    let selection = format!("{:?}", mapper.settings.selection).to_lowercase();
    let mode = if mapper.settings.end_to_end { ";end-to-end" } else { "" };
    let program = Map::<map::Program>::builder()
        .insert(program::tag::NAME, "marker-map")
        .insert(program::tag::VERSION, env!("CARGO_PKG_VERSION"))
        .insert(
            program::tag::DESCRIPTION,
            format!("select:{selection};seed:{}{mode}", mapper.seed),
        );
    let mut header =
        Header::builder().set_header(first_line).add_program("marker-map", program.build()?);
    for contig in mapper.index.contigs().all() {
        let name = contig.name.escape_ascii();
        let len = NonZero::new(contig.len as usize).filter(|len| i32::try_from(len.get()).is_ok());
        let len = len.with_context(|| {
            format!("{name} has more than the 2,147,483,647 bases that SAM allows; split it")
        })?;
        ensure!(
            is_contig_name(&contig.name),
            "SAM does not allow the name {name}: it may hold no comma, quote, bracket, backslash or letter \
             beyond ASCII, and not start with * or =. Rename the sequence, and index again"
        );
        header = header
            .add_reference_sequence(&contig.name[..], Map::<map::ReferenceSequence>::new(len));
    }
    Ok(header.build())
}

fn is_contig_name(name: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_graphic() && !br#"\,"`'()[]{}<>"#.contains(byte);
    name.iter().all(is_allowed) && !matches!(name, [] | [b'*' | b'=', ..])
}

/// The one group that `text` describes: as a line with tabs or `\t`, or as the name of a group and its sample.
pub fn read_group(text: &str) -> Result<ReadGroups> {
    let is_line = text.starts_with("@RG");
    let is_allowed = |byte| (b' '..=b'~').contains(&byte) || (is_line && byte == b'\t');
    ensure!(
        !text.is_empty() && text.bytes().all(is_allowed),
        UsageError(format!("SAM allows only printable ASCII in a read group, not {text:?}"))
    );
    let line =
        if is_line { text.replace(r"\t", "\t") } else { format!("@RG\tID:{text}\tSM:{text}") };
    let header: Header = line.parse().map_err(|_| {
        let form = r"'@RG\tID:name\tSM:sample', in quotes, with one ID";
        UsageError(format!("the read group {text} has to be a plain name, or a line like {form}"))
    })?;
    Ok(header.read_groups().clone())
}

pub fn check_read_groups(header: &Header, groups: &ReadGroups) -> Result<()> {
    for (name, group) in groups {
        let fault = match header.read_groups().get(name) {
            Some(known) if known == group => continue,
            Some(_) => "is described otherwise in an earlier input",
            None => "comes too late for the header, since this is a pipe after another input",
        };
        bail!(
            "the read group {} {fault}; map the inputs apart, or give --read-group",
            name.escape_ascii()
        );
    }
    Ok(())
}

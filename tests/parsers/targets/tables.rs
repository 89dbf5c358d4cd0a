//! Marker tables, the batches of lines that they are read in, population maps, taxonomies, and lists of files.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::Result;
use seqsluice::assoc::{self, Study};
use seqsluice::gpu::Memory;
use seqsluice::io::lines::{LineSource, Place};
use seqsluice::io::paths;
use seqsluice::markers::{Popmap, Rows, Table};
use seqsluice::pipeline::Engine;
use seqsluice::profile::{Taxon, Taxonomy};
use seqsluice::search::Database;
use seqsluice::sketch::{Settings, Sketch};

use super::memory::bounded;
use super::{alike, chooser, file, outcome};

const POPMAP_TABLE: &str = "id\tsequence\tm1\tm 2\tf1\tF1\té,x\n";

pub fn seeds() -> Vec<Vec<u8>> {
    let names = String::from_iter((0..40).map(|column| format!("\ti{column}")));
    let depths = String::from_iter((0..40).map(|column| format!("\t{}", column * column % 130)));
    let seeds = [
        "#Number of markers : 3\nid\tsequence\ta\tb\n0\tACGT\t0\t7\n1\tTTGA\t12\t345\n2\tC\t4294967295\t0\n".into(),
        "#source:x;min_depth:5;n_markers:9\r\nid\tsequence\ta\r\n\r\n#note\r\n3\tAC\t1\r\n8\tGT\t22".into(),
        "id\tsequence\ta\tb\tBayes_Factor\tPosterior_SexLinked\n0\tAC\t1\t2\t0.5\t1e-3\n".into(),
        "A title\n\"\",\"id\",\"sequence\",\"a\"\n\"1\",0,\"AC\", 5\n#note,,\n,,,\n\"2\",1,\"GT\",6\n".into(),
        "id\tsequence\ta\tb\n0\tAC\t1e+05\t0.0\n1\tGT\t7\t8\n#e\n2\tT\t2.50E1\t4e9\n".into(),
        "id sequence a b\n1 0 AC  5 0\n2 1 \"GT\" 6 17 \n".into(),
        format!("id\tsequence{names}\n{}", format!("7\tACGT{depths}\n").repeat(4)),
    ];
    seeds.map(Vec::from).into()
}

/// Each row's text and depths.
type Parsed = Vec<(Vec<u8>, Vec<u32>)>;

pub fn check(text: &[u8], engines: &[Engine]) -> bool {
    let (table, _) = file(text);
    let expected = outcome(bounded(text, || parse_plainly(table.path())));
    let parsed = alike(engines, |engine| {
        let split = |rows: &Rows, depths: &[u32], parsed: &mut Parsed| {
            let row = |(row, depths): (usize, &[u32])| (rows.line(row).into(), depths.into());
            *parsed = depths.chunks(rows.columns()).enumerate().map(row).collect();
            Ok(0)
        };
        let mut all = Vec::new();
        Table::open(table.path())?.map_depths(engine, split, |parsed| {
            all.append(parsed);
            Ok(())
        })?;
        Ok(all)
    });
    assert_eq!(parsed, expected);
    let Ok(rows) = parsed else { return false };
    // No row is lost: from the last back, they are the lines with cells, up to the columns' names.
    let bare = |text: &[u8]| {
        String::from_utf8_lossy(text).replace(|c: char| c.is_whitespace() || "\",;".contains(c), "")
    };
    let mut lines = text.rsplit(|&byte| byte == b'\n').map(bare).filter(|line| !line.is_empty());
    for (row, _) in rows.iter().rev() {
        // Depths such as `1e+05` have been rewritten.
        let [id, sequence, _] = Rows::fields(row);
        let (whole, start) = (bare(row), bare(&[id, sequence].concat()));
        let holds_row = |line: &String| {
            line.contains(if line.contains(['.', 'e', 'E']) { &start } else { &whole })
        };
        assert!(holds_row(&lines.find(|line| holds_row(line) || !line.starts_with('#')).unwrap()));
    }
    assert!(lines.find(|line| !line.starts_with('#')).unwrap().to_lowercase().contains("sequence"));
    true
}

fn parse_plainly(path: &Path) -> Result<Parsed> {
    let Table { header, workload } = Table::open(path)?;
    let (mut rows, mut parsed) = (Rows::new(&header, Memory::Heap)?, Vec::new());
    for mut source in workload.sources {
        let mut more = true;
        while more {
            more = rows.read(&mut source)?.more;
            for row in 0..rows.len() {
                let mut depths = vec![0; rows.columns()];
                rows.parse_row(row, &mut depths)?;
                parsed.push((rows.line(row).into(), depths));
            }
        }
    }
    Ok(parsed)
}

/// Any byte ranges and any batches give each line after the first once and whole. Only a line that
/// does not fit in a batch is refused. Looking ahead changes nothing.
pub fn check_lines(bytes: &[u8], _: &[Engine]) -> bool {
    let ((_file, files), mut rng) = (file(bytes), chooser(bytes));
    let (step, mut batch) = (rng.usize(1..400), vec![0; rng.usize(1..300)]);
    let (mut text, mut read) = (Vec::new(), Vec::new());
    if files[0].open().and_then(|mut input| Ok(input.read_to_end(&mut text)?)).is_err() {
        return false;
    }
    let mut input = files[0].open().unwrap();
    let first = input.read_until(b'\n', &mut read).unwrap();
    let longest = text[first..].split(|&byte| byte == b'\n').map(<[u8]>::len).max();
    for mut source in LineSource::divide(input, Place::default(), &files[0], first as u64, step) {
        let looks = rng.usize(..4);
        let look = |source: &mut LineSource| {
            (0..looks).all(|_| source.read(&mut batch).is_ok_and(|lines| lines.more))
        };
        source.look_ahead(look);
        let mut more = true;
        while more {
            let Ok(lines) = source.read(&mut batch) else {
                assert!(longest >= Some(batch.len()));
                return false;
            };
            assert!(lines.len == 0 || read.ends_with(b"\n"));
            read.extend(&batch[..lines.len]);
            more = lines.more;
        }
    }
    assert_eq!(read, text);
    true
}

const FILTERED_ROWS: &str =
    "id\tsequence\ta\tb\tc\td\te\n0\tAC\t9\t8\t0\t0\t0\n1\tGT\t0\t1\t2\t70\t3\n";

/// First lines for [`FILTERED_ROWS`].
pub fn first_line_seeds() -> Vec<Vec<u8>> {
    let start = "#source:assoc-signif;min_depth:2;groups:M,F;guards:on;signif_threshold:1;test:fisher;n_markers:9";
    let seeds = [
        "correction:tarone;n_tests:1;library_sizes:90 110 7 100 100;thinning:500 400 1000 1000 0;inflation:130;scatter:40",
        "correction:none;failed:e;thinning:1000 1000 10 1000;strata:0 1 0 1;components:5 -9 100 7 1 2 3 4",
        "correction:fdr;ln_cutoff:-0.1;cells:2 0 0 3;ln_corrected_p:-9 -0.5;thinning:1 2 3 4 5",
    ];
    seeds.map(|rest| format!("{start};{rest}").into()).into()
}

/// What a filtered table's first line says of the test and the guards either serves or is refused.
pub fn check_first_line(line: &[u8], engines: &[Engine]) -> bool {
    let text = [line, b"\n", FILTERED_ROWS.as_bytes()].concat();
    let ((table, _), (popmap, _)) = (file(&text), file(b"a M\nb M\nc F\nd F\ne F\n"));
    let significant = |engine: &Engine| {
        let (study, mut rows) =
            (Study::new(Table::open(table.path())?, popmap.path(), None, None)?, Vec::new());
        assoc::significant(
            engine,
            study,
            &Default::default(),
            &Default::default(),
            None,
            &mut rows,
        )?;
        Ok(rows)
    };
    alike(&engines[..1], significant).is_ok()
}

pub fn popmap_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "m1\tM\nm 2\tM\nf1\tF\nF1\tF\né,x\tF\n",
        "My fish\nname,sex\n\n\"m 2\",male\nM1,male,\n\"é,x\",female\nother,female\n",
        "name site sex\n1 m1 lake M\n2 \"m 2\" \"\" M\n3 f1 sea F\n",
        "sample,note,group\nm1_R1.fq,\"two\nlines\",M\nm1_R2.fq, \"a, b\" ,M\nf1,,NA\nF1,,F\n",
        "Bin Id   Home site   Sex\n----\n m1   the lake   M\n f1   sea   F\n",
        "# comment\nreads/m1.fq.gz ; a\nf1  b\n",
    ];
    seeds.map(Vec::from).into()
}

pub fn check_popmap(text: &[u8], _: &[Engine]) -> bool {
    let header = Table::open(file(POPMAP_TABLE.as_bytes()).0.path()).unwrap().header;
    let groups = |text: &[u8]| {
        let map = outcome(bounded(text, || Popmap::read(file(text).0.path(), &header))).ok()?;
        if let Ok(comparison) = outcome(map.comparison(None)) {
            assert!(!comparison.sizes().contains(&0));
        }
        let group = |column| map.group_name(column).map(String::from);
        Some(Vec::from_iter((0..header.individuals.len()).map(group)))
    };
    let found = groups(text);
    let fits_a_cell = |group: &String| !group.is_empty() && !group.contains(char::is_control);
    assert!(found.iter().flatten().flatten().all(fits_a_cell), "{found:?}");
    // Unless its first bytes say that it is something other than lines of UTF-8.
    if let Ok(text) = str::from_utf8(text)
        && found.is_some()
        && !text.starts_with('\u{feff}')
    {
        assert_eq!(groups(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), found);
    }
    found.is_some()
}

pub fn taxonomy_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "RS_GCF_000005845.2\td__Bacteria;p__P;c__C;o__O;f__F;g__G;s__G s\nb\td__Archaea;p__;c__C\n",
        "name,lineage\na,\"k__Bacteria|p__P|c__C|t__7\"\nb,d__Eukaryota; k__Fungi; p__é\n",
        "user_genome\tclassification\tani\na\td__Bacteria;p__P\t97\nb\tNA\t\n",
    ];
    seeds.map(Vec::from).into()
}

pub fn check_taxonomy(text: &[u8], _: &[Engine]) -> bool {
    let mut database = Database::new(&Settings::default());
    for name in ["a", "b", "GCF_000005845.2_genomic"] {
        database.push(Sketch::empty(name.into(), 64)).unwrap();
    }
    let read = || Taxonomy::read(file(text).0.path(), &database);
    let Ok(taxonomy) = outcome(bounded(text, read)) else { return false };
    let mut clades = HashMap::new();
    for lineage in (0..database.len()).map(|reference| taxonomy.lineage(reference)) {
        assert!(lineage.len() <= 7);
        for (rank, Taxon { name, id }) in lineage.iter().enumerate() {
            assert!(
                *id > 1 && !name.is_empty() && !name.contains(['\t', '\n', '|', ';']),
                "{name}"
            );
            assert_eq!(*clades.entry(id).or_insert(&lineage[..=rank]), &lineage[..=rank]);
        }
    }
    true
}

/// These name files of the repository, in whose root the tests run.
pub fn list_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "examples/genomes/beta.fa.gz\n# note\n\"Cargo.toml\"\n",
        "My list\nname\tpath\na\tCargo.toml\tREADME.md\n",
        "a: Cargo.toml; README.md\nb Cargo.lock,build.rs\n",
        "sample,fasta,fastq_1,note\na,Cargo.toml,NA,\"two\nlines\"\nb,,README.md,\n",
    ];
    seeds.map(Vec::from).into()
}

/// A list names the same files under the same names whatever its line ends, and all are in it.
pub fn check_list(text: &[u8], _: &[Engine]) -> bool {
    // A mutation must not send the reader through the machine's folders, or to stdin.
    let is_outside =
        |pair: &[u8]| pair == b".." || (pair[1] == b'/' && !pair[0].is_ascii_alphabetic());
    let Ok(text) = str::from_utf8(text) else { return false };
    if format!(" {text}").as_bytes().windows(2).any(is_outside) || text.starts_with('\u{feff}') {
        return false;
    }
    let files = |text: &str| {
        let list = file(text.as_bytes()).0;
        let files = outcome(paths::expand_with_list(&[], Some(list.path()))).ok()?;
        Some(Vec::from_iter(files.into_iter().map(|file| (file.name, file.path))))
    };
    let Some(found) = files(text) else { return false };
    let is_in_text = |name: &String| name.split(['"', '\n']).all(|part| text.contains(part));
    assert!(!found.is_empty() && found.iter().flat_map(|(name, _)| name).all(is_in_text));
    assert_eq!(files(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), Some(found));
    true
}

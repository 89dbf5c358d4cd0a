use anyhow::Result;

use super::{NamedRows, Text};

const NAMES: [&str; 7] = ["a", "d", "b c", "2", "3", "s1/x", "s2/x"];

fn values(text: &str) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, text)?;
    let text = Text::read(file.path())?;
    let table = NamedRows::new(&text, &NAMES)?;
    let column = table.value_column(&["group"])?;
    let values = table.values(|row| Ok(table.value(row, column)))?.into_iter();
    Ok(Vec::from_iter(values.map(|(index, value)| format!("{}={value}", NAMES[index]))).join("|"))
}

#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(values(text).unwrap(), *expected, "{text}");
    }
}

#[test]
fn the_known_names_settle_the_separator_and_the_column() {
    assert_values(&[
        (
            "\u{feff}My genomes\r\nname,taxon\r\n\r\nA,x;y\r\n\"b c\" z\r\nin/d.fa.gz\tw w\r\n",
            "a=x;y|b c=z|d=w w",
        ),
        ("M\ta\n\td\nF\tb c\n", "a=M|b c=F"),
        ("1\ta\n1\td\n", "a=1|d=1"),
        ("1,3,M\n2,a,F\n4,2,F\n", "3=M|a=F|2=F"),
        ("name site group\n1 a x M\n2 d \"\" F\n", "a=M|d=F"),
        (",note,Group\na,,M\nd,x\n", "a=M"),
        ("#SampleID\tSite\tGroup\na\tlake\tM\n", "a=M"),
        ("Bin Id   Home site  Group\n---\n a   the lake    M 1\n d   sea   F\n", "a=M 1|d=F"),
    ]);
}

#[test]
fn the_header_tells_numbered_names_from_row_numbers() {
    assert_values(&[
        (",name,group\n2,3,M\n3,2,F\n", "3=M|2=F"),
        (",fish,group\n2,3,M\n3,2,F\n", "3=M|2=F"),
        ("sample group\n2 3 M\n3 2 F\n", "3=M|2=F"),
        ("no,sample,group\n2,3,M\n3,9,F\n", "3=M"),
        ("sample,tank,group\n2,3,M\n3,2,F\n", "2=M|3=F"),
        ("fish,run,group\n2,3,M\n3,3,F\n", "2=M|3=F"),
        (",weight,group\n2,3,M\n3,9,F\n", "2=M|3=F"),
        (",group\n2,3\n3,2\n", "2=3|3=2"),
    ]);
}

#[test]
fn a_quoted_cell_runs_over_lines_but_never_over_a_row() {
    assert_values(&[
        ("a\t\"x\r\n\r\ny 2\"\r\nd\tz\r\n", "a=x\n\ny 2|d=z"),
        ("name,note,group\na,\"one,\n\"\"two\"\"\",M\nd,,F\n", "a=M|d=F"),
        ("a\t\"x\nd\ty\"\n", "a=\"x|d=y\""),
        ("a\t\"x\nd\ty\n", "a=\"x|d=y"),
    ]);
}

#[test]
fn a_name_may_have_rows_that_agree_and_a_stated_one_beats_an_inferred_one() {
    assert_values(&[
        ("sample,run,group\na,r1,M\na,r2,M\n", "a=M"),
        ("a_R1.fq M\na_R2.fq M\n", "a=M"),
        ("a_2 F\na M\n", "a=M"),
        ("x F\ns1/x M\n", "s1/x=M"),
    ]);
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    for (text, cause) in [
        ("name,size,group\na,1,5,M\n", "line 2: its 4 cells do not line up"),
        ("name site group note\na x M y\nd F y\n", "line 3: its 3 cells do not line up"),
        ("2,3,M\n3,2,F\n", "line 1: the name could be in column 1 or 2"),
        ("id,name,group\n2,3,M\n3,2,F\n", "line 2: the name could be in column 1 or 2"),
        ("a M\nx F\n", "line 2: x could be any of s1/x, s2/x"),
        ("a_R1.fq M\na_R2.fq F\n", "line 2: a_R2.fq is on line 1 already, with another value"),
        ("d,\"x\ny\"\na,M\na,M\n", "line 4: a is on line 3 already"),
    ] {
        let error = values(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

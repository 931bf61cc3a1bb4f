//! Text tables, as people and programs save them.

mod common;
mod text;

use backsolve_core::c64;
use backsolve_io::{Array, Expected, Input};
use common::{assert_refused, read_as, rows_of};
use text::{bomb, gzip, utf16};

const MATRIX: [[f64; 2]; 2] = [[1.5, -2.0], [30.0, 0.25]];

#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Array {
    read_as("a.csv", text).unwrap()
}

#[track_caller]
fn real(text: &str) -> Vec<Vec<f64>> {
    let array = read(text);
    assert!(!array.matrix.is_complex());
    rows_of(array)
}

#[track_caller]
fn refused(text: &str, expected: &str) {
    assert_refused("a.csv", text, expected);
}

#[test]
fn any_separator_and_spelling_gives_the_same_matrix() {
    for text in [
        "1.5,-2\n30,0.25",
        "1.5\t-2\r\n30\t0.25\r\n",
        "1.5;-2\r30;0.25\r",
        "  1.5   -2 \n\t30 \t 0.25\n",
        "1.5 , -2\n30,\t0.25\n",
        "1,5;-2\n30;0,25\n",
        "1,5\t-2\n30\t0,25\n",
        "1,5 -2\n30 0,25\n",
        "\"1,5\",-2\n30,\"0,25\"\n",
        "\"1.5\",\"-2\"\n\"30\",\"0.25\"\n",
        "sep=|\n1.5|-2\n30|0.25\n",
        "\u{feff}SEP=;\r\n1,5;-2\r\n30;0,25\r\n",
        "1.5,-2,\n30,0.25,,\n",
        ",,\n,1.5,-2\n,,\n,30,0.25\n\n",
        "# a, b\n% c\n1.5,-2 # d\n// e\n30,0.25\n",
        "+15D-1,\u{2212}2.\n3E1,.25\n",
        "1.5000000000000000000000000000000000000001 -2\n30 25e-2",
    ] {
        assert_eq!(real(text), MATRIX, "{text:?}");
    }
}

#[test]
fn any_encoding_gives_the_same_matrix() {
    let text = "é\tü\r\n1.5\t-2\r\n30\t0.25\r\n";
    let big_endian = utf16(text).chunks(2).flat_map(|unit| [unit[1], unit[0]]).collect();
    for saved in [utf16(text), big_endian, b",\xe9,\x80\n\xfc,1.5,-2\n\xb5m,30,0.25\n".to_vec()] {
        assert_eq!(rows_of::<f64>(read(saved)), MATRIX);
    }
    assert_eq!(rows_of::<f64>(read_as("a.tsv.gz", gzip(text)).unwrap()), MATRIX);
    assert_refused("a.txt", &utf16(text)[2..], "UTF-16 with no byte-order mark");
}

#[test]
fn titles_and_labels_are_skipped_and_reported() {
    let (header, names) = ("line 1 was taken as column labels", "column 1 was taken as row labels");
    for (text, notes) in [
        ("x1,x2\n1.5,-2\n30,0.25", &[header][..]),
        ("\"Load,\n\"\"kN\"\"\",1st\n1.5,-2\n30,0.25", &[header]),
        ("\"1\",\"2\"\n1.5,-2\n30,0.25", &[header]),
        ("node 1\t1.5\t-2\nnode #2\t30\t0.25", &[names]),
        ("day,a,b\n2024-01-01,1.5,-2\n2024-01-02,30,0.25", &[header, names]),
        ("a,b\n-,kg\n1.5,-2\n30,0.25", &[header, "line 2 was taken as column labels"]),
        // pandas
        (",0,1\n0,1.5,-2.0\n1,30.0,0.25", &[header, names]),
        (",a,b\n7,1.5,-2.0\n3,30.0,0.25", &[header, names]),
        (",2020,2021\nx,1.5,-2.0\ny,30.0,0.25", &[header, names]),
        ("Unnamed: 0,a,b\n0,1.5,-2.0\n1,30.0,0.25", &[header, names]),
        (" a b\n0 1.5 -2.0\n1 30.0 0.25", &[header, names]),
        ("0,1\n1.5,-2.0\n30.0,0.25", &[header]),
        // R
        ("\"\",\"V1\",\"V2\"\n\"1\",1.5,-2\n\"2\",30,0.25", &[header, names]),
        ("\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 30 0.25", &[header, names]),
        ("a b\nx 1.5 -2\ny 30 0.25", &[header, names]),
        ("Run 3\u{1b},\n1.5,-2\n30,0.25", &["line 1 was skipped as a title: \"Run 3\\u{1b},\""]),
        ("Matrix of order 2\n1.5 -2\n30 0.25", &["line 1 was skipped as a title: \"Matrix of order 2\""]),
        (
            "#\n1.5,-2\n,\n30,0.25\n#\n\n",
            &["2 lines were skipped as comments, from line 1 on", "line 3 was skipped as empty"],
        ),
    ] {
        let array = read(text);
        assert_eq!(array.notes, notes, "{text:?}");
        assert_eq!(rows_of::<f64>(array), MATRIX, "{text:?}");
    }
}

#[test]
fn one_column_is_a_vector() {
    for text in ["1.5\n2\n", "b\n1.5\n2", "sep=;\n1,5\n2", "1,5;\n2;", "0\n1.5\n2.0", ",0\n0,1.5\n1,2.0"] {
        assert!(read(text).is_vector, "{text:?}");
        assert_eq!(real(text), [[1.5], [2.0]], "{text:?}");
    }
    assert!(!read("1.5,2").is_vector);
}

#[test]
fn complex_numbers_are_read_as_programs_write_them() {
    let expected = [[c64::new(3.0, 0.0), c64::new(1e-3, -2e3)], [c64::new(0.0, 2.0), c64::new(4.0, 0.0)]];
    for text in [
        " (3.0e+00+0.0e+00j)  (1.0e-03-2.0e+03j)\n (0.0e+00+2.0e+00j)  (4.0e+00+0.0e+00j)",
        "3,(0.001+-2000j)\n2j,4",
        "3,0.001-2000i\n0+2i,4",
        "3,0.001 - 2000im\n0 + 2I,4",
        "3;0,001-2000i\n2i;4",
    ] {
        assert_eq!(rows_of::<c64>(read(text)), expected, "{text:?}");
    }
}

#[test]
fn a_comma_or_point_with_two_readings_is_refused() {
    refused("1,5\n2,25\n3,5", "line 1: each row may be two whole numbers, or one with a decimal comma");
    refused("b\n1,5\n2,5\n3,5", "line 2: each row may be");
    refused("1,5\n2,05", "line 2: \"2,05\" looks like one number");
    refused("1,000,2\n3,000,4", "line 1: \"1,000\" looks like one number");
    refused("1,2\n3", "line 2: this row has 1 value where others have 2: \"3\"; a decimal comma");
    refused("1\t1,234\n2\t3", "line 1: \"1,234\" may have a decimal mark or a thousands separator");
    refused("1;2\n1.234;3", "line 2: \"1.234\" may have a decimal mark or a thousands separator");
    refused("1,5;2\n1.234;3", "line 2: \"1.234\" on line 2 has a point, and \"1,5\" on line 1 a comma");
    refused(
        "\"1,234.5\",2\n3,4",
        "line 1: column 1: \"1,234.5\" is not a number; write it with no thousands",
    );
    refused("1;2\n1 234,5;4", "line 2: column 1: \"1 234,5\" is not a number; write it with no thousands");
    refused("1 234\t5\n2 345\t6", "line 1: column 1: \"1 234\" is not a number; write it with no thousands");
    refused("1 000\t2 000\n3 000\t4 000", "line 1: spaces may separate thousands");
    refused("1 234,5\n2 345,5", "line 1: column 1: \"1 234\" is not a number; write it with no thousands");
    assert_eq!(read("2,1\n1,3").notes, ["commas were taken as separators, not as decimal marks"]);
    for two_columns in ["sep=,\n1,5\n2,5\n3,5", "x,y\n1,5\n2,5\n3,5", "1.0,5\n2,5\n3,5"] {
        assert_eq!(real(two_columns), [[1.0, 5.0], [2.0, 5.0], [3.0, 5.0]]);
    }
}

#[test]
fn numbers_that_may_be_labels_are_refused() {
    refused("0,1\n1.5,2.5", "line 1: a first row that counts from 0 may be numbers, or column labels");
    refused("0,1,2\n4,5,6\n7,8,9\n1,2,4", "line 1: a first row that counts from 0");
    refused("2020,2021\n1.5,2.5\n3.5,4.5", "line 1: a first row that counts from 2020");
    refused(",2,3\n4,5,6\n7,8,9", "line 1: the first cell is empty");
    refused("a b\n1 4 5\n2 6 7", "line 1: \"a b\" may be a title, or labels");
    refused("a,1,2\n#2,3,4\nc,5,6", "line 2: this may be a comment or a labelled row");
    assert_eq!(real("0,1,2\n3,4,5\n6,7,8").len(), 3);
    assert_eq!(real("1,2,3\n4,5,6\n7,8,9\n10,11,12").len(), 4);
}

#[test]
fn the_shape_settles_whether_integers_have_pandas_labels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    let first_column = |text: &str, expected| {
        std::fs::write(&path, text).unwrap();
        let array = Input::new(&path).expecting(expected).read().map_err(|error| error.to_string())?;
        Ok::<_, String>(rows_of::<f64>(array).iter().map(|row| row[0]).collect::<Vec<_>>())
    };
    for text in ["0\n5\n7", "name,0\na,5\nb,7", "0,1,2,3\n5,1,1,1\n7,2,2,2"] {
        assert_eq!(first_column(text, Expected::Rows(2)).unwrap(), [5.0, 7.0]);
        assert_eq!(first_column(text, Expected::Rows(3)).unwrap(), [0.0, 5.0, 7.0]);
        for unsettled in [Expected::Any, Expected::Rows(9)] {
            assert!(first_column(text, unsettled).unwrap_err().contains("pandas"), "{text:?}");
        }
    }
    for text in ["0,1\n5,1\n7,2", ",0,1\n0,5,1\n1,7,2", ",0\n0,5\n1,7"] {
        assert_eq!(first_column(text, Expected::Square).unwrap(), [5.0, 7.0]);
    }
    assert_eq!(first_column("0,1\n5.5,1.5", Expected::Square).unwrap(), [0.0, 5.5]);
    assert_eq!(real("0\n0.5\n1"), [[0.0], [0.5], [1.0]]);
    assert!(read("0,1,2\n3,4,5\n6,7,8").may_start_with_labels);
}

#[test]
fn an_exponent_with_no_letter_is_named() {
    for text in ["1.0-100", "1.0-100 2.0+100\n-3.0-101 4.0-102", "1,2\n3,-0.5+100", "1.0-100;2\n3;4"] {
        refused(text, "write an E before the sign of its exponent");
    }
    for cell in ["01-01-2024", "1-100", "1.5-200.5"] {
        let message = read_as("a.csv", format!("1,2\n3,{cell}")).unwrap_err().to_string();
        assert!(message.ends_with("is not a number"), "{message}");
    }
}

#[test]
fn a_long_integer_is_rounded_to_the_nearest_double() {
    assert_eq!(real("9007199254740993 9007199254740995"), [[9007199254740992.0, 9007199254740996.0]]);
}

#[test]
fn a_typo_is_not_taken_for_a_label() {
    refused("1.5x,2\n3,4", "line 1: column 1: \"1.5x\" is not a number");
    refused("x,2\n3,4", "line 1: column 1: \"x\" is not a number");
    refused("1,two,3\n4,5,6", "line 1: column 2: \"two\" is not a number");
    refused("O.5\n2\n3", "line 1: column 1: \"O.5\" is not a number");
    refused("about 1.5\n2\n3", "line 1: column 1: \"about\" is not a number");
    refused("１．５\n2\n3", "line 1: column 1: \"１．５\" is not a number");
    refused("a,1,2\nb,3,4\nTotal,4,6\n", "line 3: the last row looks like a total");
    refused("5%,1\n6%,2", "line 1: column 1: \"5%\" is not a number");
    refused("a,1,2\nb,3,4\n5,6,7", "line 3: column 1 has the number \"5\", but labels");
    refused("1 2\n3 1e999", "line 2: column 2: \"1e999\" is too large");
    refused("1 2\n3 4\nTotal 6", "line 3: column 1: \"Total\" is not a number");
}

#[test]
fn missing_cells_and_ragged_rows_name_their_line() {
    refused("1,2,3\n4,,6\n7,8,9", "line 2: column 2 is empty");
    refused("1\t2\t3\n4\t\t6\n7\t8\t9", "line 2: column 2 is empty");
    refused("NA\n1\n2", "line 1: column 1 has the missing value \"NA\"");
    refused("1,2\n#N/A,4\n5,6", "line 2: column 1 has the missing value \"#N/A\"");
    refused("b\n1.5\n\"\"\n2.5", "line 3: column 1 is empty");
    refused("a,b,c\n1,2,\n3,4,", "line 2: a cell is empty under the labels of line 1");
    refused(",x,y\na,,\nb,1,2\nc,3,4", "line 2: the row \"a,,\" has no numbers");
    refused("a,b\nx,\n1,2\n3,4", "line 2: the row \"x,\" has no numbers");
    refused("1 2\n3 4 5\n6 7 8", "line 1: this row has 2 values where others have 3");
    refused("1 2\n3 4\n5 6 7", "line 3: this row has 3 values where others have 2");
}

#[test]
fn other_files_are_refused() {
    refused("", "empty");
    refused("# note\n\n", "empty");
    refused("row,col,value\n1,1,2.5\n2,2,3", "line 1: these labels are those of a list of entries");
    refused("a,b\nc,d", "line 1: no numbers were found");
    refused("\"a,b\n1,2", "line 1: a quote is never closed");
    refused(
        "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 5",
        "line 1: this is a Matrix Market file",
    );
    refused("# name: A\n# type: sparse matrix\n1 1 5", "line 2: this is Octave's list of entries");
}

#[test]
fn a_large_file_keeps_its_order_and_its_line_numbers() {
    let count = 100_000;
    let lines: String = (0..count).map(|k| format!("{k};0,5\r\n\r\n")).collect();
    let array = read(format!("{lines}1;2i"));
    assert_eq!(array.notes[1], "100000 lines were skipped as empty, from line 2 on");
    let expected =
        (0..count).map(|k| [c64::from(k as f64), 0.5.into()]).chain([[1.0.into(), c64::new(0.0, 2.0)]]);
    assert!(rows_of::<c64>(array).into_iter().eq(expected));
    refused(&format!("{lines}1;x\n{lines}y"), "line 200001: column 2: \"x\"");
    refused(&format!("{lines}1;2.5"), "line 200001: \"2.5\" on line 200001 has a point");
}

#[test]
fn an_archive_that_unpacks_to_nothing_is_refused() {
    for start in ["", "1.5,2\n"] {
        assert_refused("a.csv.gz", bomb(start, "1,"), "the line does not end within 32 MiB");
        assert_refused("a.csv.gz", bomb(start, "# an endless comment\n\n"), "holds no numbers");
    }
}

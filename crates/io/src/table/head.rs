//! A file's first lines, and the separator that they show.

use super::cells::{BLANKS, Cells, has_odd_quotes, has_open_quote, is_comment};
use super::skipped::Skipped;
use super::value::{Kind, is_digits, is_whole};
use crate::Cause;
use crate::text::{Line, Lines, quoted};

/// The most filled lines that decide how a table is laid out. Fewer do once they have `ENOUGH_BYTES`.
const MOST_FILLED: usize = 200;
const ENOUGH_BYTES: usize = 128 << 10;
/// A title, labels and two rows.
const FEWEST_FILLED: usize = 4;
/// The most lines, with empty ones and comments.
const MOST_LINES: usize = 20_000;
/// The cells of a line that show its separator.
const VOTING_CELLS: usize = 64;
/// In the order in which they are believed.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', BLANKS];

#[derive(Default)]
pub struct Head {
    /// Each line's number and text, empty ones and comments included, but for those that come first.
    lines: Vec<(u64, Vec<u8>)>,
    /// That of Excel's `sep=` line.
    pub declared: Option<u8>,
    /// Those that come first.
    pub comments: Skipped,
}

impl Head {
    pub fn read(lines: &mut Lines<'_>) -> Result<Self, Cause> {
        let mut head = Head::default();
        let (mut taken, mut filled, mut bytes, mut is_open) = (0, 0, 0, false);
        while taken < MOST_LINES
            && (filled < FEWEST_FILLED || filled < MOST_FILLED && bytes < ENOUGH_BYTES)
            && let Some(line) = lines.next(bytes as u64)?
        {
            if taken == 0 && head.takes_as_preamble(line)? {
                continue;
            }
            taken += 1;
            let is_filled = !line.text.trim_ascii().is_empty() && !is_comment(line.text);
            if is_filled {
                (filled, bytes) = (filled + 1, bytes + line.text.len());
            }
            // A spreadsheet's label may have a line break in it.
            if let Some((_, text)) = head.lines.last_mut().filter(|_| is_open) {
                text.extend([b" ", line.text].concat());
                is_open = !has_odd_quotes(line.text);
            } else {
                head.lines.push((line.number, line.text.to_vec()));
                is_open = is_filled && has_open_quote(line.text);
            }
        }
        match head.lines().last().filter(|_| is_open) {
            Some(line) => Err(line.error(format!("a quote is never closed in {}", quoted(line.text)))),
            None => Ok(head),
        }
    }

    fn takes_as_preamble(&mut self, line: Line<'_>) -> Result<bool, Cause> {
        let text = line.text.trim_ascii_start();
        let starts_with = |start: &str| {
            text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start.as_bytes()))
        };
        // The lines after these look like a table, and are not the matrix.
        if starts_with("%%MatrixMarket") || starts_with("%MatrixMarket") {
            return Err(line.error("this is a Matrix Market file; give it a name that ends in .mtx"));
        }
        if starts_with("# type: sparse") {
            return Err(
                line.error("this is Octave's list of entries; save the matrix with `save -v7 a.mat A`")
            );
        }
        if is_comment(text) {
            self.comments.add(line.number);
            return Ok(true);
        }
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ..] =
            text.strip_prefix(b"\"").unwrap_or(text)
            && b"\t;, |:".contains(separator)
        {
            self.declared = Some(*separator);
            return Ok(true);
        }
        Ok(text.is_empty())
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|(number, text)| Line { number: *number, text })
    }

    /// The declared separator, or else the one that makes the best rows. Titles come first, so later lines break a tie.
    pub fn separator(&self) -> u8 {
        let votes: Vec<_> = self.lines().filter(|line| !is_comment(line.text)).filter_map(vote).collect();
        let rank = |vote: &&(Fit, u8)| (vote.0, votes.iter().filter(|other| other == vote).count());
        self.declared.unwrap_or(match votes.iter().max_by_key(rank) {
            // Numbers that were lined up by hand, with tabs in some rows and spaces in others.
            Some((_, b'\t')) if votes.contains(&(Fit::OnlyNumbers, BLANKS)) => BLANKS,
            Some(&(_, separator)) => separator,
            None => BLANKS,
        })
    }
}

/// How well a separator cuts a line, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    SomeNumbers,
    NumbersAfterLabel,
    OnlyNumbers,
}

/// The separator that fits a line best, if any cuts a number from it.
fn vote(line: Line<'_>) -> Option<(Fit, u8)> {
    let fit = |separator| {
        let cells = Cells::new(line.text.trim_ascii(), separator).take(VOTING_CELLS);
        let kinds: Vec<_> = cells.map(Kind::of).collect();
        let fit = match kinds.iter().rposition(|kind| !matches!(kind, Kind::Number | Kind::Empty)) {
            None => Fit::OnlyNumbers,
            Some(0) => Fit::NumbersAfterLabel,
            Some(_) => Fit::SomeNumbers,
        };
        (kinds.len() > 1 && kinds.contains(&Kind::Number)).then_some((fit, separator))
    };
    let is_grouped = may_group(line.text);
    let believed = SEPARATORS.into_iter().filter(|&separator| separator != BLANKS || !is_grouped);
    let best = believed.rev().filter_map(fit).max_by_key(|&(fit, _)| fit);
    // With no vote, blanks would cut each `1 000` in two.
    best.or(is_grouped.then_some((Fit::SomeNumbers, b'\t')))
}

/// Whether a space may separate thousands, as in `1 234,5`, or in `1 234` between tabs.
pub fn may_group(line: &[u8]) -> bool {
    let is_grouped = |cell: &[u8]| {
        let whole = cell.split(|byte| b".,".contains(byte)).next().unwrap_or_default();
        let mut groups = whole.split(|&byte| byte == b' ');
        whole.contains(&b' ')
            && groups.next().is_some_and(is_whole)
            && groups.all(|group| group.len() == 3 && is_digits(group))
    };
    let line = line.trim_ascii();
    line.iter().any(|byte| b"\t,".contains(byte)) && line.split(|&byte| byte == b'\t').any(is_grouped)
}

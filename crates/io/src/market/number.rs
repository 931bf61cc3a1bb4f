//! Numbers as C and Fortran print them.

use super::lines::quoted;

/// The correctly rounded value of a decimal number, or of `inf` or `nan`.
pub fn value(word: &str) -> Result<f64, String> {
    match word.parse::<f64>().or_else(|_| word.replace(['d', 'D'], "e").parse()) {
        Ok(value) if value.is_infinite() && word.contains(|c: char| c.is_ascii_digit()) => {
            Err(format!("{} is too large for double precision", quoted(word)))
        }
        Ok(value) => Ok(value),
        Err(_) if word.contains(',') => Err(format!(
            "{} is not a number: write a decimal point, no commas, and blanks between numbers",
            quoted(word)
        )),
        Err(_) => Err(format!("{} is not a number", quoted(word))),
    }
}

/// A position counted from 0, from an index counted from 1.
pub fn index(word: &str, axis: &str, size: usize) -> Result<usize, String> {
    match word.parse::<usize>() {
        Ok(index) if (1..=size).contains(&index) => Ok(index - 1),
        Ok(index) => Err(format!("{axis} index {index} is outside 1 to {size}")),
        Err(_) => Err(format!("{axis} index {} is not a whole number from 1 to {size}", quoted(word))),
    }
}

//! A product that works on a rank's own columns while the entries of x for the others are on their way.

use backsolve_core::{Buffer, c64};
use backsolve_dense::{Element, Engine};
use backsolve_iterate::Abort;
use backsolve_sparse::{Csr, Finish, Multiply, Product};
use std::cell::RefCell;
use std::sync::Mutex;

/// The product with the foreign columns, for the rows that have any.
pub(super) trait Arrivals<T> {
    /// Sends what other ranks need of this one's rows of x.
    fn send(&mut self, x: &[T]) -> Result<(), Abort>;
    /// Waits for what they have sent, and sets y.
    fn multiply(&mut self, y: &mut [T]) -> Result<(), Abort>;
}

/// The rows of `a` that have foreign columns, and their entries in those columns.
pub(super) fn foreign_part<T: Element>(
    engine: Engine<'_>,
    a: &Csr<'_, T>,
) -> Result<(Vec<usize>, Csr<'static, T>), Abort> {
    let own = a.rows();
    let rows: Vec<_> = (0..own).filter(|&i| a.row(i).0.last().is_some_and(|&j| j as usize >= own)).collect();
    let foreign = Csr::from_entries(engine.team, (rows.len(), a.cols() - own), |put| {
        for (place, (columns, values)) in rows.iter().map(|&i| a.row(i)).enumerate() {
            let entries = columns.iter().zip(values).skip(columns.partition_point(|&j| (j as usize) < own));
            entries.for_each(|(&j, &value)| put.entry(place, j as usize - own, value));
        }
    })?;
    Ok((rows, foreign))
}

pub(super) struct Overlapped<T> {
    own: Product<T>,
    /// The rows that have foreign columns, ascending.
    rows: Vec<usize>,
    foreign: RefCell<(Box<dyn Arrivals<T>>, Buffer<T>)>,
}

impl<T: Element> Overlapped<T> {
    pub fn new(
        engine: Engine<'_>,
        a: &Csr<'_, T>,
        rows: Vec<usize>,
        arrivals: Box<dyn Arrivals<T>>,
    ) -> Result<Self, Abort> {
        let own = if a.rows() == a.cols() { a.view() } else { a.leading_block(engine.team)? };
        let foreign = RefCell::new((arrivals, Buffer::new(rows.len())?));
        Ok(Overlapped { own: Product::new(engine, &own)?, rows, foreign })
    }
}

impl<T: Element> Multiply<T> for Overlapped<T> {
    fn multiply(&self, y: &mut [T], x: &[T], finish: Finish<'_, T>) -> Result<c64, Abort> {
        let ((arrivals, terms), rows) = (&mut *self.foreign.borrow_mut(), &self.rows);
        arrivals.send(x)?;
        let unfinished = Mutex::new(Vec::new());
        let early = self.own.multiply(y, x, &|strip, y| {
            if rows.get(rows.partition_point(|&i| i < strip.start)).is_none_or(|&i| i >= strip.end) {
                return finish(strip, y);
            }
            unfinished.lock().expect("pushing cannot panic").push(strip);
            c64::ZERO
        })?;
        arrivals.multiply(terms)?;
        rows.iter().zip(terms.iter()).for_each(|(&i, &term)| y[i] += term);
        let mut unfinished = unfinished.into_inner().expect("pushing cannot panic");
        // The sum must not depend on which thread was first.
        unfinished.sort_unstable_by_key(|strip| strip.start);
        Ok(unfinished.into_iter().fold(early, |sum, strip| sum + finish(strip.clone(), &mut y[strip])))
    }

    fn storage(&self) -> &'static str {
        self.own.storage()
    }
}

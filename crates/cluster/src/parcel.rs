//! Slices and matrices as series of messages.

use crate::Network;
use crate::network::{Channel, Route};
use backsolve_core::{MatMut, MatRef, Real, Scalar};
use backsolve_dense::{Element, Engine, Halt, Isa};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

impl Network {
    pub(crate) fn send_slice<X: Pod>(&self, route: Route, slice: &[X]) {
        for piece in cast_slice::<X, u8>(slice).chunks(self.piece_bytes) {
            self.send(route, piece.len(), |bytes| bytes.copy_from_slice(piece));
        }
    }

    pub(crate) fn receive_slice<X: Pod>(
        &self,
        origin: usize,
        channel: Channel,
        slice: &mut [X],
    ) -> Result<(), Halt> {
        let mut pieces = cast_slice_mut::<X, u8>(slice).chunks_mut(self.piece_bytes);
        pieces.try_for_each(|piece| self.receive(origin, channel, |bytes| piece.copy_from_slice(bytes)))
    }

    fn rows_per_piece(&self, row_bytes: usize) -> usize {
        (self.piece_bytes / row_bytes).max(1)
    }

    pub(crate) fn send_matrix<T: Element>(&self, engine: Engine<'_>, route: Route, matrix: MatRef<'_, T>) {
        let (cols, row_bytes) = (matrix.cols(), matrix.cols() * size_of::<T>());
        if matrix.is_empty() {
            return;
        }
        for (_, rows) in matrix.row_blocks(self.rows_per_piece(row_bytes)) {
            self.send(route, rows.rows() * row_bytes, |bytes| {
                engine.alone().copy(MatMut::from_rows(cast_slice_mut(bytes), rows.rows(), cols, cols), rows);
            });
        }
    }

    pub(crate) fn receive_matrix<T: Element>(
        &self,
        engine: Engine<'_>,
        origin: usize,
        channel: Channel,
        matrix: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        if matrix.is_empty() {
            return Ok(());
        }
        let height = self.rows_per_piece(matrix.cols() * size_of::<T>());
        matrix.row_blocks(height).try_for_each(|(_, rows)| {
            self.receive(origin, channel, |bytes| {
                let sent = MatRef::row_major(cast_slice(bytes), rows.rows(), rows.cols())
                    .expect("both ranks know the shape");
                engine.alone().copy(rows, sent);
            })
        })
    }

    /// Sends a matrix with contiguous rows in three bytes a real, and rounds it in place to what arrives.
    pub(crate) fn send_squeezed<T: Scalar>(&self, isa: Isa, route: Route, matrix: MatMut<'_, T>) {
        let row_bytes = squeezed_bytes::<T>(matrix.cols());
        for (_, mut rows) in matrix.row_blocks(self.rows_per_piece(row_bytes)) {
            self.send(route, rows.rows() * row_bytes, |bytes| {
                isa.vectorize(
                    #[inline(always)]
                    || {
                        for (i, bytes) in bytes.chunks_exact_mut(row_bytes).enumerate() {
                            let row: &mut [T::Real] = cast_slice_mut(rows.row_mut(i));
                            squeeze(row, bytes);
                            expand(bytes, row);
                        }
                    },
                );
            });
        }
    }

    pub(crate) fn receive_squeezed<T: Scalar>(
        &self,
        isa: Isa,
        origin: usize,
        channel: Channel,
        matrix: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let row_bytes = squeezed_bytes::<T>(matrix.cols());
        matrix.row_blocks(self.rows_per_piece(row_bytes)).try_for_each(|(_, mut rows)| {
            self.receive(origin, channel, |bytes| {
                isa.vectorize(
                    #[inline(always)]
                    || {
                        for (i, bytes) in bytes.chunks_exact(row_bytes).enumerate() {
                            expand::<T::Real>(bytes, cast_slice_mut(rows.row_mut(i)));
                        }
                    },
                );
            })
        })
    }
}

/// A squeezed row is a unit, and for each real a 24-bit multiple of it: all the high 16 bits, then all the low 8.
/// That is single precision's accuracy beside the row's largest entry, which is all that an elimination keeps.
pub(crate) fn squeezed_bytes<T: Scalar>(len: usize) -> usize {
    (4 + 3 * len * (size_of::<T>() / size_of::<T::Real>())).next_multiple_of(4)
}

/// Adding this leaves the nearest whole number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

#[inline(always)]
fn squeeze<R: Real>(row: &[R], bytes: &mut [u8]) {
    // Bits order like sizes, and put NaN on top.
    let largest = row.iter().map(|entry| (entry.as_f64() as f32).abs().to_bits()).max().unwrap_or(0);
    let unit = f32::from_bits(largest.max(1e-30f32.to_bits())) / ((1 << 23) - 2) as f32;
    let (head, rest) = bytes.split_at_mut(4);
    head.copy_from_slice(&unit.to_ne_bytes());
    let ((high, low), inverse) = (rest.split_at_mut(2 * row.len()), f64::from(unit).recip());
    for ((entry, high), low) in row.iter().zip(cast_slice_mut::<u8, i16>(high)).zip(low) {
        let multiple = (entry.as_f64() * inverse + ROUNDER).to_bits() as i32;
        (*high, *low) = ((multiple >> 8) as i16, multiple as u8);
    }
}

#[inline(always)]
fn expand<R: Real>(bytes: &[u8], row: &mut [R]) {
    let (unit, (high, low)) =
        (bytemuck::pod_read_unaligned::<f32>(&bytes[..4]), bytes[4..].split_at(2 * row.len()));
    for ((entry, &high), &low) in row.iter_mut().zip(cast_slice::<u8, i16>(high)).zip(low) {
        *entry = R::nearest(((i32::from(high) << 8 | i32::from(low)) as f32 * unit).into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squeezing_keeps_23_bits_of_the_largest_entry() {
        let mut random = backsolve_core::Random::new(1);
        for (len, size) in [(1, 1.0), (7, 1e-20), (64, 3e30), (5, 0.0)] {
            let row: Vec<f32> = (0..len).map(|_| size * random.uniform::<f32>()).collect();
            let (mut words, mut back) = (vec![0u32; squeezed_bytes::<f32>(len) / 4], vec![f32::NAN; len]);
            squeeze(&row, cast_slice_mut(&mut words));
            expand(cast_slice(&words), &mut back);
            let largest = backsolve_core::vector::norm_max(&row);
            assert!(
                row.iter()
                    .zip(back)
                    .all(|(entry, back)| (entry - back).abs() <= largest * 1.01 * f32::EPSILON)
            );
        }
    }

    #[test]
    fn squeezing_hides_no_nan() {
        for bad in [f32::NAN, f32::INFINITY] {
            let (mut words, mut back) = ([0u32; 3], [0f32; 2]);
            squeeze(&[1.0, bad], cast_slice_mut(&mut words));
            expand(cast_slice(&words), &mut back);
            assert!(!back[1].is_finite());
        }
    }
}

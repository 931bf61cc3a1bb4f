//! Slices and matrices as series of messages.

use crate::coding::{expand, pack, squeeze, squeezed_bytes, unpack};
use crate::route::{Channel, Route};
use crate::{Coding, Network};
use backsolve_core::{MatMut, MatRef, Scalar};
use backsolve_dense::{Element, Engine, Halt, Isa};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

/// `bytes` ← the entries of `slice` that `picks` lists.
pub(crate) fn pick<X: Pod>(bytes: &mut [u8], slice: &[X], picks: &[u32]) {
    cast_slice_mut(bytes).iter_mut().zip(picks).for_each(|(slot, &pick)| *slot = slice[pick as usize]);
}

impl Network {
    pub(crate) fn send_slice<X: Pod>(&self, route: Route, slice: &[X]) {
        self.count_slice(route, size_of_val(slice));
        for piece in slice.chunks(self.rows_per_piece(size_of::<X>())) {
            self.send(route, size_of_val(piece), |bytes| bytes.copy_from_slice(cast_slice(piece)));
        }
    }

    /// Sends the slice of those entries that `picks` lists.
    pub(crate) fn send_picked<X: Pod>(&self, to: usize, slice: &[X], picks: &[u32]) {
        self.count_slice(Route::To(to), picks.len() * size_of::<X>());
        for picks in picks.chunks(self.rows_per_piece(size_of::<X>())) {
            self.send(Route::To(to), picks.len() * size_of::<X>(), |bytes| pick(bytes, slice, picks));
        }
    }

    pub(crate) fn receive_slice<X: Pod>(
        &self,
        origin: usize,
        channel: Channel,
        slice: &mut [X],
    ) -> Result<(), Halt> {
        self.receive_with(origin, channel, slice, <[X]>::copy_from_slice)
    }

    /// Receives a slice as long as `slice`, and calls `join(piece of slice, piece received)` on each piece.
    pub(crate) fn receive_with<X: Pod>(
        &self,
        origin: usize,
        channel: Channel,
        slice: &mut [X],
        join: impl Fn(&mut [X], &[X]),
    ) -> Result<(), Halt> {
        let mut pieces = slice.chunks_mut(self.rows_per_piece(size_of::<X>()));
        pieces.try_for_each(|piece| self.receive(origin, channel, |bytes| join(piece, cast_slice(bytes))))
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

    /// Sends a matrix with contiguous rows, with no loss whatever the `coding`.
    pub(crate) fn send_exactly<T: Element>(
        &self,
        engine: Engine<'_>,
        coding: Coding,
        route: Route,
        matrix: MatRef<'_, T>,
    ) {
        match coding.packs(matrix) {
            true => self.send_packed(route, matrix),
            false => self.send_matrix(engine, route, matrix),
        }
    }

    pub(crate) fn receive_exactly<T: Element>(
        &self,
        engine: Engine<'_>,
        coding: Coding,
        (origin, channel): (usize, Channel),
        matrix: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        match coding.packs(matrix.view()) {
            true => self.receive_packed(origin, channel, matrix),
            false => self.receive_matrix(engine, origin, channel, matrix),
        }
    }

    /// A piece that packing would not shrink goes as it is.
    fn send_packed<T: Scalar>(&self, route: Route, matrix: MatRef<'_, T>) {
        let (row_bytes, mut packed) = (matrix.cols() * size_of::<T>(), Vec::new());
        for (_, rows) in matrix.row_blocks(self.rows_per_piece(row_bytes)) {
            packed.clear();
            (0..rows.rows()).for_each(|i| pack(cast_slice(rows.row(i)), &mut packed));
            if packed.len() >= rows.rows() * row_bytes {
                packed.clear();
                (0..rows.rows()).for_each(|i| packed.extend(cast_slice::<T, u8>(rows.row(i))));
            }
            self.send(route, packed.len(), |bytes| bytes.copy_from_slice(&packed));
        }
    }

    fn receive_packed<T: Scalar>(
        &self,
        origin: usize,
        channel: Channel,
        matrix: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let row_bytes = matrix.cols() * size_of::<T>();
        matrix.row_blocks(self.rows_per_piece(row_bytes)).try_for_each(|(_, mut rows)| {
            self.receive(origin, channel, |mut bytes| match bytes.len() == rows.rows() * row_bytes {
                true => bytes
                    .chunks(row_bytes)
                    .enumerate()
                    .for_each(|(i, row)| rows.row_mut(i).copy_from_slice(cast_slice(row))),
                false => {
                    (0..rows.rows()).for_each(|i| bytes = unpack(bytes, cast_slice_mut(rows.row_mut(i))))
                }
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

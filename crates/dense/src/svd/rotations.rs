//! Plane rotations of neighbouring rows, recorded so that they can be applied later.

use backsolve_core::{MatMut, OutOfMemory, Real, Scalar, ensure_memory};

#[derive(Clone, Copy)]
pub(super) struct Rotation {
    pub cos: f64,
    pub sin: f64,
}

impl Rotation {
    /// The rotation that takes (x, y) to (r, 0), and r.
    #[inline]
    pub fn zeroing(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if square > f64::MIN_POSITIVE / f64::EPSILON {
            let r = square.sqrt();
            return (Rotation { cos: x / r, sin: y / r }, r);
        }
        if y == 0.0 {
            return (Rotation { cos: 1.0, sin: 0.0 }, x);
        }
        let size = x.abs().max(y.abs());
        let (rotation, r) = Self::zeroing(x / size, y / size);
        (rotation, r * size)
    }

    #[inline(always)]
    pub fn turn<T: Scalar>(self, x: T, y: T) -> (T, T) {
        let (cos, sin) = (T::Real::nearest(self.cos), T::Real::nearest(self.sin));
        (x.times(cos) + y.times(sin), y.times(cos) - x.times(sin))
    }

    /// Turns rows `i` and `i + 1`, which are contiguous.
    #[inline(always)]
    fn turn_rows<T: Scalar>(self, b: &mut MatMut<'_, T>, i: usize) {
        let (mut upper, mut lower) = b.view_mut().split_rows(i + 1);
        upper.row_mut(i).iter_mut().zip(lower.row_mut(0)).for_each(|(x, y)| (*x, *y) = self.turn(*x, *y));
    }
}

/// An orthogonal matrix G, as sweeps down runs of rows. Each sweep has the index of its first row.
#[derive(Default)]
pub(super) struct Rotations(Vec<(usize, Vec<Rotation>)>);

impl Rotations {
    /// Room for a sweep of `len` rotations, to be applied after all the others.
    pub fn new_sweep(&mut self, first: usize, len: usize) -> Result<&mut Vec<Rotation>, OutOfMemory> {
        let (mut sweep, bytes) = (Vec::new(), len * size_of::<Rotation>());
        // Sweeps are small but many, so each doubling of their number is asked for as a whole.
        if self.0.len().is_power_of_two() {
            ensure_memory(self.0.len() * bytes)?;
        }
        sweep.try_reserve_exact(len).map_err(|_| OutOfMemory { bytes })?;
        self.0.push((first, sweep));
        Ok(&mut self.0.last_mut().expect("one was just pushed").1)
    }

    /// B ← GB
    #[inline(always)]
    pub fn apply<T: Scalar>(&self, b: &mut MatMut<'_, T>) {
        for (first, sweep) in &self.0 {
            for (i, rotation) in sweep.iter().enumerate() {
                rotation.turn_rows(b, first + i);
            }
        }
    }

    /// B ← GᵀB
    #[inline(always)]
    pub fn undo<T: Scalar>(&self, b: &mut MatMut<'_, T>) {
        for (first, sweep) in self.0.iter().rev() {
            for (i, &Rotation { cos, sin }) in sweep.iter().enumerate().rev() {
                Rotation { cos, sin: -sin }.turn_rows(b, first + i);
            }
        }
    }
}

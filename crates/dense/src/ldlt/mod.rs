//! PAPᵀ = LDLᴴ for a Hermitian matrix, with 1×1 and 2×2 blocks in D and every entry of L bounded.
//!
//! Searching the whole matrix for each pivot makes LAPACK's version slower than LU. Here a panel's pivots come
//! from a square window on the diagonal, somewhat wider than the panel, and the rows below follow by a triangular
//! solve. The panel is kept only as far as L stays within the bound. Where that is not far, the rows that hold the
//! window's largest entries are brought into it.

mod window;

use crate::multiply::subtract_packed;
use crate::{Diagonal, Engine, Factors, Halt, LogDeterminant, Part, solve_lower, solve_upper};
use backsolve_core::{Buffer, Layout, Mat, MatMut, MatRef, Real, Scalar, padded_stride, vector};
use backsolve_kernels::Element;
use window::{Pivot, largest, rook_search};

/// No entry of L is larger.
const BOUND: f64 = 10.0;
const WIDEST_PANEL: usize = 128;
/// The window's rows beyond the panel's, so that its last pivots still have a choice.
const SPARE: usize = 32;

/// L below the diagonal of a matrix, D, and the exchanges.
pub struct Ldlt<T: Scalar> {
    l: Mat<T>,
    pivots: Vec<Pivot<T>>,
    exchanges: Vec<(usize, usize)>,
}

impl<T: Element> Ldlt<T> {
    /// Factors the matrix whose lower triangle is that of the row-major `a`. The upper one is scratch.
    /// If `may_give_up`, it ends with [`Halt::ScatteredPivots`] when too many panels are cut short.
    pub fn new(engine: Engine<'_>, a: Mat<T>, may_give_up: bool) -> Result<Self, Halt> {
        let n = a.rows();
        assert!(a.cols() == n && a.view().has_contiguous_rows());
        let mut this = Ldlt { l: a, pivots: Vec::new(), exchanges: Vec::new() };
        let mut products = Mat::padded(n.min(WIDEST_PANEL + 1), n, Layout::RowMajor)?;
        let (mut done, mut short_panels, mut was_short) = (0, 0, false);
        while done < n {
            engine.report(1.0 - ((n - done) as f64 / n as f64).powi(3))?;
            let width = engine.block((((n - done) / 12).next_multiple_of(32)).clamp(32, WIDEST_PANEL));
            let order = (width + engine.block(SPARE)).min(n - done);
            let wanted = if order == n - done { order } else { width };
            let leading = if was_short { this.gather_large_entries(engine, done, order)? } else { 0 };
            let eliminated = this.panel(engine, done, (order, wanted, leading), products.view_mut());
            (done, was_short) = (done + eliminated, 2 * eliminated < wanted);
            short_panels += usize::from(was_short);
            if may_give_up && short_panels > 3 + done / 256 {
                return Err(Halt::ScatteredPivots);
            }
        }
        Ok(this)
    }

    /// Eliminates up to about `wanted` rows from `done` on, and returns how many.
    fn panel(
        &mut self,
        engine: Engine<'_>,
        done: usize,
        (order, wanted, leading): (usize, usize, usize),
        products: MatMut<'_, T>,
    ) -> usize {
        let stride = padded_stride::<T>(order);
        let mut buffer = Buffer::scratch(order * stride);
        let mut square = MatMut::from_rows(&mut buffer, order, order, stride);
        let corner = self.l.view().block(done..done + order, done..done + order);
        engine.kernels().copy(square.view_mut(), corner.adjoint());
        (0..order).for_each(|i| square.row_mut(i)[..i].copy_from_slice(&corner.row(i)[..i]));
        let (mut pivots, rows) = window::factor(engine, square.view_mut(), wanted, leading);
        self.exchange_in_window(engine, done, order, &rows);

        let (mut count, mut products) = (rows.len(), products);
        while count > 0 {
            let l11 = square.view().block(..count, ..count).adjoint();
            let (mut a11, _, a21, a22) = self.l.view_mut().block(done.., done..).split(count, count);
            if !a21.is_empty() {
                let mut y = products.view_mut().block(..count, ..a21.rows());
                let bounded = solve_below(engine, (l11, &pivots), a21.view(), y.view_mut()).max(leading);
                if bounded < count {
                    while count > bounded {
                        count -= pivots.pop().map_or(count, |pivot| pivot.order());
                    }
                    continue;
                }
                update(engine, (&pivots, y.view()), a21, a22);
            }
            engine.kernels().copy(a11.view_mut(), l11);
            break;
        }
        self.pivots.append(&mut pivots);
        count
    }

    /// Exchanges row and column `done + k` with `done + rows[k]`, for each k in turn.
    fn exchange_in_window(&mut self, engine: Engine<'_>, done: usize, order: usize, rows: &[usize]) {
        let pairs = rows.iter().copied().enumerate().filter(|(i, j)| i != j);
        let (left, right) = self.l.view_mut().block(done.., ..done + order).split_cols(done);
        let (mut square, below) = right.split_rows(order);
        pairs.clone().for_each(|(i, j)| exchange(square.view_mut(), i, j));
        let engine = engine.for_pass::<T>(4 * order * (done + below.rows()));
        let mut sources: Vec<usize> = (0..order).collect();
        pairs.clone().for_each(|(i, j)| sources.swap(i, j));
        let on_left = left.block(..order, ..).col_blocks(512).map(|(_, stripe)| (true, stripe));
        engine.team.for_each(
            on_left.chain(below.row_blocks(128).map(|(_, stripe)| (false, stripe))),
            |(is_left, mut stripe)| {
                if is_left {
                    return engine.kernels().swap_rows(stripe, pairs.clone());
                }
                // A power of two spares the bounds check.
                let mut before = [T::ZERO; (WIDEST_PANEL + SPARE).next_power_of_two()];
                for i in 0..stripe.rows() {
                    before[..order].copy_from_slice(stripe.row_mut(i));
                    stripe
                        .row_mut(i)
                        .iter_mut()
                        .zip(&sources)
                        .for_each(|(entry, &source)| *entry = before[source % before.len()]);
                }
            },
        );
        self.exchanges.extend(pairs.map(|(i, j)| (done + i, done + j)));
    }

    /// Puts a rook pivot of the whole remaining matrix first, which ensures progress, and returns its order.
    /// The window's second half gets the rows that hold the largest entries of its first half.
    fn gather_large_entries(&mut self, engine: Engine<'_>, done: usize, order: usize) -> Result<usize, Halt> {
        let mut line = vec![T::ZERO; self.l.rows() - done];
        let mut measure = |a: MatRef<'_, T>, i: usize| {
            let rest = a.block(done.., done..);
            engine.kernels().copy(MatMut::column(&mut line[i..]), rest.block(i.., i..=i));
            line[..i].copy_from_slice(&rest.row(i)[..i]);
            let diagonal = std::mem::take(&mut line[i]).re();
            let (at, size) = largest(&line);
            (diagonal, at, size)
        };
        let (first, second) = rook_search(0, |i| measure(self.l.view(), i)).ok_or(Halt::ZeroPivot)?;
        self.exchange(done, done + second.map_or(first, |second| first.min(second)));
        if let Some(second) = second {
            self.exchange(done + 1, done + first.max(second));
        }
        let mut free = order;
        for i in (2..order / 2).take_while(|_| order < self.l.rows() - done).collect::<Vec<_>>() {
            let (_, partner, _) = measure(self.l.view(), i);
            if partner >= order {
                free -= 1;
                self.exchange(done + free, done + partner);
            }
        }
        Ok(1 + usize::from(second.is_some()))
    }

    fn exchange(&mut self, i: usize, j: usize) {
        if i != j {
            exchange(self.l.view_mut(), i, j);
            self.exchanges.push((i, j));
        }
    }
}

/// Exchanges rows and columns i < j of the Hermitian matrix whose lower triangle is `a`.
fn exchange<T: Scalar>(mut a: MatMut<'_, T>, i: usize, j: usize) {
    let (mut upper, mut lower) = a.view_mut().split_rows(j);
    let (row_i, row_j) = (upper.row_mut(i), lower.row_mut(0));
    row_i[..i].swap_with_slice(&mut row_j[..i]);
    (row_i[i], row_j[j], row_j[i]) = (row_j[j], row_i[i], row_j[i].conjugate());
    for k in i + 1..j {
        (upper[(k, i)], row_j[k]) = (row_j[k].conjugate(), upper[(k, i)].conjugate());
    }
    (j + 1..a.rows()).for_each(|k| a.row_mut(k).swap(i, j));
}

/// B ← D⁻¹B
fn divide<T: Element>(engine: Engine<'_>, pivots: &[Pivot<T>], mut b: MatMut<'_, T>) {
    engine.isa.vectorize(
        #[inline(always)]
        || {
            let mut top = 0;
            for &pivot in pivots {
                let (mut x, mut y) = b.view_mut().block(top..top + pivot.order(), ..).split_rows(1);
                top += pivot.order();
                match pivot {
                    Pivot::Single(inverse) => x.update(|_, _, entry| entry.times(inverse)),
                    _ if x.has_contiguous_rows() => {
                        x.row_mut(0)
                            .iter_mut()
                            .zip(y.row_mut(0))
                            .for_each(|(x, y)| [*x, *y] = pivot.divide([*x, *y]));
                    }
                    _ => (0..x.cols())
                        .for_each(|j| [x[(0, j)], y[(0, j)]] = pivot.divide([x[(0, j)], y[(0, j)]])),
                }
            }
        },
    );
}

/// Calls `f` on D⁻¹Y, which is L₂₁ᴴ.
fn with_divided<T: Element, R>(
    engine: Engine<'_>,
    (pivots, y): (&[Pivot<T>], MatRef<'_, T>),
    f: impl FnOnce(MatRef<'_, T>) -> R,
) -> R {
    let stride = padded_stride::<T>(y.cols());
    let mut buffer = Buffer::scratch(y.rows() * stride);
    let mut divided = MatMut::from_rows(&mut buffer, y.rows(), y.cols(), stride);
    engine.kernels().copy(divided.view_mut(), y);
    divide(engine, pivots, divided.view_mut());
    f(divided.view())
}

/// Y ← L₁₁⁻¹A₂₁ᴴ. Returns the number of leading columns of L₂₁ that stay within the bound.
fn solve_below<T: Element>(
    engine: Engine<'_>,
    (l11, pivots): (MatRef<'_, T>, &[Pivot<T>]),
    a21: MatRef<'_, T>,
    y: MatMut<'_, T>,
) -> usize {
    let (count, engine) = (y.rows(), engine.for_work::<T>(4 * y.rows() * y.rows() * y.cols()));
    let bounded = engine.team.map(y.col_blocks(engine.share(a21.rows(), 256, 64)), |(first, mut y)| {
        let mut packed = engine.kernels().pack(a21.block(first..first + y.cols(), ..).adjoint());
        packed.solve_lower(l11, Diagonal::Unit);
        packed.unpack(y.view_mut());
        with_divided(engine, (pivots, y.view()), |l| {
            engine.isa.vectorize(
                #[inline(always)]
                || {
                    let mut bounded = 0;
                    while bounded < count && vector::norm_max(l.row(bounded)).as_f64() <= BOUND {
                        bounded += 1;
                    }
                    bounded
                },
            )
        })
    });
    bounded.into_iter().fold(count, usize::min)
}

/// A₂₁ ← L₂₁ = (D⁻¹Y)ᴴ and A₂₂ −= L₂₁Y, by blocks of rows. For many threads those are cut into tiles, and each
/// tile works out its own rows of L₂₁, which costs less than a barrier.
fn update<T: Element>(
    engine: Engine<'_>,
    (pivots, y): (&[Pivot<T>], MatRef<'_, T>),
    a21: MatMut<'_, T>,
    a22: MatMut<'_, T>,
) {
    let (depth, order) = y.shape();
    let engine = engine.for_work::<T>(depth * order * order / 2);
    let threads = engine.team.size();
    let height = engine.block((order / (4 * threads.min(2))).next_multiple_of(48).clamp(96, 384));
    let width = engine.block((order * order / (3 * threads * height)).max(256).next_multiple_of(64));
    let mut tiles = Vec::new();
    for ((top, l), (_, a)) in a21.row_blocks(height).zip(a22.row_blocks(height)) {
        let (whole, last) = a.block(.., ..top + l.rows()).split_cols(top / width * width);
        tiles.push((top, whole.cols(), last, Some(l)));
        tiles.extend(whole.col_blocks(width).map(|(left, tile)| (top, left, tile, None)));
    }
    tiles.sort_by_key(|(_, _, tile, _)| tile.cols());
    engine.team.for_each_growing(tiles, |(top, left, tile, l)| {
        let (rows, stride, mut buffer) = (top..top + tile.rows(), padded_stride::<T>(depth), None);
        let mut l = l.unwrap_or_else(|| {
            MatMut::from_rows(buffer.insert(Buffer::scratch(height * stride)), rows.len(), depth, stride)
        });
        with_divided(engine, (pivots, y.block(.., rows)), |divided| {
            engine.kernels().copy(l.view_mut(), divided.adjoint())
        });
        let (y, split) = (y.block(.., left..left + tile.cols()), tile.cols().min(top - left));
        let ((before, square), (y_before, y_square)) = (tile.split_cols(split), y.split_cols(split));
        subtract_packed(engine, before, l.view(), y_before, Part::Whole);
        subtract_packed(engine, square, l.view(), y_square, Part::Lower);
    });
}

impl<T: Element> Factors<T> for Ldlt<T> {
    fn solve(&self, engine: Engine<'_>, mut b: MatMut<'_, T>) {
        engine.kernels().swap_rows(b.view_mut(), self.exchanges.iter().copied());
        solve_lower(engine, self.l.view(), Diagonal::Unit, b.view_mut());
        divide(engine, &self.pivots, b.view_mut());
        solve_upper(engine, self.l.view().adjoint(), Diagonal::Unit, b.view_mut());
        engine.kernels().swap_rows(b, self.exchanges.iter().copied().rev());
    }

    fn solve_adjoint(&self, engine: Engine<'_>, b: MatMut<'_, T>) {
        self.solve(engine, b);
    }

    fn determinant(&self) -> LogDeterminant {
        let of_block = |pivot: &Pivot<T>| match *pivot {
            Pivot::Single(inverse) => [inverse.as_f64().recip(), 1.0],
            Pivot::Double { first, below, second } => {
                let size = below.modulus().as_f64();
                [(first.as_f64() / size * second.as_f64() - size).recip(), size.recip()]
            }
        };
        LogDeterminant::of(self.pivots.iter().flat_map(of_block))
    }
}

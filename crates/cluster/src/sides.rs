//! Solves whose right-hand sides are spread over the ranks too.

use crate::factor::sources_after;
use crate::frame::Vectors;
use crate::substitute::Triangle;
use crate::{Coding, Deal, Frame, Layout, Transfer};
use backsolve_core::{MatMut, MatRef};
use backsolve_dense::{Element, Engine, Halt, Part};

/// The most right-hand sides that are solved together, which bounds the working memory.
const MOST_SIDES: usize = 512;

/// A view of factors, with any strides, and the system that they are to solve.
pub struct Substitution<'a, T> {
    frame: &'a Frame,
    triangles: [Triangle<'a, T>; 2],
    /// The row that each row becomes on its way to the triangles, and on its way back.
    destinations: [Option<Vec<usize>>; 2],
}

impl<'a, T: Element> Substitution<'a, T> {
    /// For the matrix of which [`factor_lu`](crate::factor_lu) left `local` and `pivots`, or for its adjoint.
    pub fn lu(frame: &'a Frame, local: MatRef<'a, T>, pivots: &[usize], is_adjoint: bool) -> Self {
        let sources = sources_after(0..pivots.len(), pivots);
        let destinations = if is_adjoint {
            [None, Some(sources)]
        } else {
            let mut inverse = vec![0; sources.len()];
            sources.iter().enumerate().for_each(|(i, &source)| inverse[source] = i);
            [Some(inverse), None]
        };
        Substitution { frame, triangles: Triangle::of_lu(frame, local, is_adjoint), destinations }
    }

    /// For the matrix of which [`factor_cholesky`](crate::factor_cholesky) left `local`.
    pub fn cholesky(frame: &'a Frame, local: MatRef<'a, T>) -> Self {
        Substitution { frame, triangles: Triangle::of_cholesky(frame, local), destinations: [None, None] }
    }

    /// B ← X, where `b` is this rank's part in any `layout`. It fails only once another rank has.
    pub fn solve(
        &self,
        engine: Engine<'_>,
        coding: Coding,
        layout: &Layout,
        b: MatMut<'_, T>,
    ) -> Result<(), Halt> {
        let (network, count, mut rest) = (&self.frame.network, layout.cols.len(), b);
        let frame_of = |rows: &Deal, cols| Frame::new(network.clone(), Layout { rows: rows.clone(), cols });
        let with_diagonal =
            self.frame.rows.deal.dealt_again(network.size(), |k| self.frame.diagonal_holder(k));
        let width = engine.alone().share(count, MOST_SIDES, 8);
        for sides in (0..count).step_by(width).map(|first| first..count.min(first + width)) {
            let given = frame_of(&layout.rows, layout.cols.part(sides.clone()));
            let working = frame_of(&with_diagonal, Deal::consecutive(&[sides.len()]));
            let (mut b, mut room);
            ((b, rest), room) = (
                rest.split_cols(given.own_cols().len()),
                Vectors::scratch(sides.len(), working.own_rows().len()),
            );
            let (mut x, [inward, outward]) =
                (room.view_mut().t(), self.destinations.each_ref().map(Option::as_deref));

            let there = Transfer {
                source: &given,
                target: &working,
                part: Part::Whole,
                coding,
                destinations: inward,
            };
            there.copy(engine, x.view_mut(), b.view())?;
            for triangle in self.triangles {
                triangle.solve(engine, x.view_mut(), |k| working.rows.of_block(k))?;
            }
            Transfer { source: &working, target: &given, destinations: outward, ..there }.copy(
                engine,
                b.view_mut(),
                x.view(),
            )?;
        }
        Ok(())
    }
}

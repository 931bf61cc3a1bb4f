//! Conjugate gradients.

use super::{Endless, Monitor, Preconditioned, Sign, Stop};
use crate::Space;
use backsolve_core::c64;

/// Beside A and M, an iteration reads six vectors and writes three, in two passes. An inexact M adds two reads.
pub(super) fn solve<S: Space>(
    system: &Preconditioned<'_, S>,
    x: &mut S::Vector,
    r: &mut S::Vector,
    monitor: Monitor<'_, S>,
) -> Endless {
    let Preconditioned { space, a, m } = *system;
    let (mut p, mut q, mut image) = (space.vector()?, space.vector()?, system.image()?);
    let (mut sign_of_a, mut sign_of_m) = (Sign::default(), Sign::default());
    let (mut residual, mut last) = (space.norm(r), None);
    loop {
        // z = Mr, ρ = rᴴz
        let (rho, z) = match m.zip(image.as_mut()) {
            Some((m, z)) => (m.apply_and_dot(space, z, r)?, &*z),
            None => (c64::from(residual * residual), &*r),
        };
        let rho = sign_of_m.check(rho, Stop::IndefinitePreconditioner)?;
        // p = z + βp, conjugate to the last p
        let beta = match last {
            None => c64::ZERO,
            // Once r is all rounding, it is no longer at right angles to p, and this β would be far too large.
            Some((last_rho, curvature)) if m.is_some_and(|m| !m.is_exact()) => {
                Some(-space.dot(&q, z) / curvature)
                    .filter(|beta: &c64| beta.norm() <= 4.0 * rho / last_rho)
                    .unwrap_or(c64::ZERO)
            }
            Some((last_rho, _)) => c64::from(rho / last_rho),
        };
        space.combine(&mut p, beta, &[(c64::ONE, z)]);
        // q = Ap, α = ρ / pᴴq
        let curvature = sign_of_a.check(a.apply_and_dot(space, &mut q, &p)?, Stop::Indefinite)?;
        residual = space.advance(c64::from(rho / curvature), (x, &p), (r, &q));
        last = Some((rho, curvature));
        monitor(residual, Some(x))?;
    }
}

//! BiCGStab, preconditioned on the right.

use super::{End, Endless, Monitor, Preconditioned, Stop};
use crate::Space;
use backsolve_core::{Scalar, c64};

/// Sleijpen and van der Vorst's least cosine between s and t. Below it a minimal residual step spoils the next ρ.
const LEAST_COSINE: f64 = 0.7;

/// Where ρ is lost in rounding, the method starts again from its residual. It breaks down only on a first step.
pub(super) fn solve<S: Space>(
    system: &Preconditioned<'_, S>,
    x: &mut S::Vector,
    r: &mut S::Vector,
    monitor: Monitor<'_, S>,
) -> Endless {
    let Preconditioned { space, a, .. } = *system;
    let (mut shadow, mut p, mut v, mut t) =
        (space.vector()?, space.vector()?, space.vector()?, space.vector()?);
    let (mut image, mut residual) = (system.image()?, space.norm(r));
    loop {
        space.combine(&mut shadow, c64::ZERO, &[(c64::from(residual.recip()), r)]);
        space.copy(&mut p, r);
        let mut rho = c64::from(residual);
        for step in 0.. {
            // v = AMp, s = r − αv
            let direction = system.precondition(&mut image, &p)?;
            a.apply(&mut v, direction)?;
            let mut dots = space.dots(&[&shadow, &v], &v);
            if step == 0 && dots[0].modulus() <= S::ROUNDOFF.sqrt() * dots[1].re.sqrt() {
                // v is at right angles to r, as for a skew matrix. Any shadow that sees both will do.
                space.combine(&mut shadow, c64::ONE, &[(c64::from(dots[1].re.sqrt().recip()), &v)]);
                (rho, dots) = (space.dot(&shadow, r), space.dots(&[&shadow], &v));
            }
            let alpha = rho.over(dots[0]);
            match alpha.finite() {
                true => residual = space.advance(alpha, (x, direction), (r, &v)),
                false if step > 0 => break,
                false => return Err(End::from(Stop::Breakdown)),
            }

            // t = AMs, r = s − ωt
            let direction = system.precondition(&mut image, r)?;
            a.apply(&mut t, direction)?;
            let dots = space.dots(&[r, &t], &t);
            let (overlap, length) = (dots[0].conj(), dots[1].re.sqrt());
            let cosine = overlap.modulus() / (length * residual);
            let omega = overlap.phase() * (cosine.max(LEAST_COSINE) * residual / length);
            if omega.finite() {
                space.combine(x, c64::ONE, &[(omega, direction)]);
                space.combine(r, c64::ONE, &[(-omega, &t)]);
            }
            let dots = space.dots(&[&shadow, r], r);
            residual = dots[1].re.sqrt();
            monitor(residual, Some(x))?;

            // p = r + β(p − ωv)
            let beta = dots[0].over(rho) * alpha.over(omega);
            rho = dots[0];
            if !beta.finite() || rho.modulus() <= 4.0 * S::ROUNDOFF * residual {
                break;
            }
            space.combine(&mut p, beta, &[(c64::ONE, r), (-beta * omega, &v)]);
        }
    }
}

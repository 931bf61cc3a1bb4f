//! MINRES: Lanczos in the inner product of M, with the tridiagonal least-squares problem solved by rotations.

use super::{Endless, Monitor, Preconditioned, Sign, Stop};
use crate::Space;
use backsolve_core::c64;
use std::mem::swap;

/// The method minimises the residual in the norm of M, which can be far from the plain one, so r is updated too.
pub(super) fn solve<S: Space>(
    system: &Preconditioned<'_, S>,
    x: &mut S::Vector,
    r: &mut S::Vector,
    monitor: Monitor<'_, S>,
) -> Endless {
    let Preconditioned { space, a, .. } = *system;
    let (real, zeros) = (c64::from, || space.sum_of(&[]));
    // Lanczos vectors, each times its β, and the last two directions.
    let (mut v, mut old_v, mut w, mut old_w) =
        (space.sum_of(&[(c64::ONE, r)])?, zeros()?, zeros()?, zeros()?);
    let (mut product, mut image, mut sign_of_m) = (space.vector()?, system.image()?, Sign::default());

    let form = space.dot(&v, system.precondition(&mut image, &v)?);
    let form = sign_of_m.check(form, Stop::IndefinitePreconditioner)?;
    let (sign, mut beta, mut old_beta) = (form.signum(), form.abs().sqrt(), 1.0);
    let (mut phi, mut rotation, mut old_rotation) = (beta, (1.0, 0.0), (1.0, 0.0));
    let mut above = 0.0;
    loop {
        // With z = ±Mv/β: Az = (β/β₋)v₋ + (α/β)v + v₊
        let (z, to_z) = (image.as_ref().unwrap_or(&v), sign / beta);
        let alpha = a.apply_and_dot(space, &mut product, z)?.re * to_z * to_z;
        space.combine(
            &mut old_v,
            real(-above / old_beta),
            &[(real(to_z), &product), (real(-alpha / beta), &v)],
        );

        // The column (β, α, β₊) after the last two rotations is (ε, δ, γ̄, β₊).
        let (epsilon, lifted) = (old_rotation.1 * above, old_rotation.0 * above);
        let (delta, gamma) =
            (rotation.0 * lifted + rotation.1 * alpha, rotation.0 * alpha - rotation.1 * lifted);
        // γw₊ = z − δw − εw₋
        space.combine(&mut old_w, real(-epsilon), &[(real(to_z), z), (real(-delta), &w)]);
        swap(&mut w, &mut old_w);
        swap(&mut v, &mut old_v);

        let form = space.dot(&v, system.precondition(&mut image, &v)?);
        let is_exhausted = form.re == 0.0;
        let next_beta = if is_exhausted {
            0.0
        } else {
            sign_of_m.check(form, Stop::IndefinitePreconditioner)?.abs().sqrt()
        };
        let length = gamma.hypot(next_beta);
        if length == 0.0 {
            return Err(Stop::Breakdown.into());
        }
        let (cosine, sine) = (gamma / length, next_beta / length);
        space.combine(&mut w, real(length.recip()), &[]);
        space.combine(x, c64::ONE, &[(real(cosine * phi), &w)]);
        // r = s²r − (cφ/γ)v₊
        space.combine(r, real(sine * sine), &[(real(-cosine * phi / length), &v)]);
        (phi, old_rotation, rotation) = (-sine * phi, rotation, (cosine, sine));
        (old_beta, beta, above) = (beta, next_beta, next_beta);
        monitor(space.norm(r), Some(x))?;
        if is_exhausted {
            return Err(Stop::Breakdown.into());
        }
    }
}

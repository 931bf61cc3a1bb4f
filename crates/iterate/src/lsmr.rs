//! Fong and Saunders's LSMR, for least squares. From x = 0 it stays in the range of Aᴴ, so it tends to the x of
//! least norm, and both ‖r‖₂ and ‖Aᴴr‖₂ fall at every step.

use crate::{End, Operator, Space, Stop};
use backsolve_core::c64;
use std::convert::Infallible;

/// The most of its part of x that a singular value under the threshold may have gained.
const LEAK: f64 = 0.25;

/// What the recurrences say of an iterate. Unlike the true norms, these fall on below the level of rounding.
#[derive(Clone, Copy, Debug)]
pub struct Estimates {
    /// The steps taken.
    pub iterations: usize,
    /// ‖r‖₂
    pub residual: f64,
    /// ‖Aᴴr‖₂
    pub gradient: f64,
}

/// Hears of every iterate, the first zero included, and ends the run.
pub type Monitor<'a, S> = &'a mut dyn FnMut(Estimates, &<S as Space>::Vector) -> Result<(), End>;

/// A matrix of any shape.
pub struct Rectangular<'a, S: Space> {
    /// Vectors like b.
    pub range: &'a S,
    /// Vectors like x.
    pub domain: &'a S,
    /// A
    pub a: &'a dyn Operator<S>,
    /// Aᴴ
    pub adjoint: &'a dyn Operator<S>,
    /// Singular values up to this must stay out of x. A step that could let them in ends the run instead, with
    /// [`Stop::RankInDoubt`].
    pub threshold: f64,
}

impl<S: Space> Rectangular<'_, S> {
    /// Minimises ‖b − Ax‖₂, given b and Aᴴb, until `monitor` or a failure ends it.
    pub fn solve(&self, x: &mut S::Vector, start: (S::Vector, S::Vector), monitor: Monitor<'_, S>) -> End {
        self.domain.combine(x, c64::ZERO, &[]);
        let Err(end) = self.run(x, start, monitor);
        end
    }

    fn run(
        &self,
        x: &mut S::Vector,
        (mut u, mut v): (S::Vector, S::Vector),
        monitor: Monitor<'_, S>,
    ) -> Result<Infallible, End> {
        let Rectangular { range, domain, a, adjoint, threshold } = *self;
        let real = c64::from;
        // Golub and Kahan's vectors are never normalised in memory: u has length β, and v has `v_length`.
        let (mut beta, mut v_length) = (range.norm(&u), domain.norm(&v));
        let mut estimates = Estimates { iterations: 0, residual: beta, gradient: v_length };
        let (mut alpha, mut rotations) = (v_length / beta, Rotations::new(v_length / beta, beta));
        let (mut h, mut h_bar) = (domain.sum_of(&[])?, domain.sum_of(&[])?);
        let (mut image, mut preimage, mut h_weight) = (range.vector()?, domain.vector()?, 0.0);
        loop {
            monitor(estimates, x)?;
            if !(v_length > 0.0) {
                return Err(Stop::Breakdown.into());
            }
            domain.combine(&mut h, real(-h_weight), &[(real(v_length.recip()), &v)]);
            a.apply(&mut image, &v)?;
            range.combine(&mut u, real(-alpha / beta), &[(real(v_length.recip()), &image)]);
            (beta, alpha) = (range.norm(&u), 0.0);
            if beta > 0.0 {
                adjoint.apply(&mut preimage, &u)?;
                domain.combine(&mut v, real(-beta / v_length), &[(real(beta.recip()), &preimage)]);
                alpha = domain.norm(&v);
            }
            v_length = alpha;

            let weights = rotations.advance(alpha, beta);
            // The share of its part that σ has gained is at most σ²Σθ⁻², over the bidiagonal's singular values θ.
            if !(threshold * threshold * rotations.inverse_square <= LEAK) {
                return Err(Stop::RankInDoubt.into());
            }
            domain.combine(&mut h_bar, real(-weights.h_bar), &[(c64::ONE, &h)]);
            domain.combine(x, c64::ONE, &[(real(weights.x), &h_bar)]);
            h_weight = weights.h;
            let (residual, gradient) = (rotations.residual.norm, rotations.zeta_bar.abs());
            estimates = Estimates { iterations: estimates.iterations + 1, residual, gradient };
        }
    }
}

/// h̄ ← h − `h_bar`·h̄, x += `x`·h̄ and h ← v − `h`·h
struct Weights {
    h_bar: f64,
    x: f64,
    h: f64,
}

/// The cosine and sine that turn (a, b) into (length, 0), and that length.
fn rotation(a: f64, b: f64) -> (f64, f64, f64) {
    let length = a.hypot(b);
    (a / length, b / length, length)
}

/// The QR factors of the bidiagonal, whose R has ρ and θ, and those of Rᵀ, with ρ̄ and θ̄.
struct Rotations {
    alpha_bar: f64,
    zeta_bar: f64,
    rho: f64,
    theta: f64,
    /// The cosine, the sine and ρ̄.
    second: (f64, f64, f64),
    /// The squares of the norms of R⁻¹'s last column, and of all its entries.
    last_inverse_square: f64,
    inverse_square: f64,
    residual: ResidualNorm,
}

impl Rotations {
    fn new(alpha: f64, beta: f64) -> Self {
        Rotations {
            alpha_bar: alpha,
            zeta_bar: alpha * beta,
            rho: 1.0,
            theta: 0.0,
            second: (1.0, 0.0, 1.0),
            last_inverse_square: 0.0,
            inverse_square: 0.0,
            residual: ResidualNorm { norm: beta, unreached: beta, rho: 1.0, ..ResidualNorm::default() },
        }
    }

    /// Takes in the bidiagonal's next two entries.
    fn advance(&mut self, alpha: f64, beta: f64) -> Weights {
        let (cosine, sine, rho) = rotation(self.alpha_bar, beta);
        self.last_inverse_square = (1.0 + self.theta.powi(2) * self.last_inverse_square) / rho.powi(2);
        self.inverse_square += self.last_inverse_square;
        let (theta, (old_cosine_bar, old_sine_bar, old_rho_bar)) = (sine * alpha, self.second);
        let (theta_bar, second) = (old_sine_bar * rho, rotation(old_cosine_bar * rho, theta));
        let (cosine_bar, sine_bar, rho_bar) = second;
        let zeta = cosine_bar * self.zeta_bar;
        self.residual.advance((cosine, sine), (rho_bar, theta_bar), zeta);
        let h_bar = theta_bar * rho / (self.rho * old_rho_bar);
        (self.alpha_bar, self.zeta_bar) = (cosine * alpha, -sine_bar * self.zeta_bar);
        (self.rho, self.theta, self.second) = (rho, theta, second);
        Weights { h_bar, x: zeta / (rho * rho_bar), h: theta / rho }
    }
}

/// ‖r‖₂, from a third QR factorization. All but the norms are the last entries of its matrix and vectors.
#[derive(Default)]
struct ResidualNorm {
    norm: f64,
    /// The length of what no x from the vectors so far could take from b.
    unreached: f64,
    rho: f64,
    theta: f64,
    beta: f64,
    tau: f64,
    zeta: f64,
}

impl ResidualNorm {
    fn advance(&mut self, first: (f64, f64), (rho_bar, theta_bar): (f64, f64), zeta: f64) {
        let (cosine, sine, length) = rotation(self.rho, theta_bar);
        self.beta = cosine * first.0 * self.unreached - sine * self.beta;
        self.unreached *= -first.1;
        self.tau = (self.zeta - self.theta * self.tau) / length;
        (self.rho, self.theta, self.zeta) = (cosine * rho_bar, sine * rho_bar, zeta);
        self.norm = self.unreached.hypot(self.beta - (zeta - self.theta * self.tau) / self.rho);
    }
}

//! The table of kernels for one scalar type and one instruction set.

use crate::isa::{Isa, Kind};
use crate::lanes::Lanes;
use crate::sparse::{segments, windows};
use crate::vector::portable::Array;
use crate::{copy, lu_panel, packed, paired, small, stack, substitute, survey, thin, tile};
use backsolve_core::{MatRef, Scalar, c32, c64};

/// The kernels for scalars `T`. They run on the caller's thread, and panic on shapes that do not agree.
pub struct Kernels<T: Scalar> {
    pub(crate) isa: Isa,
    /// The scalars in a register.
    pub(crate) width: usize,
    /// The columns of a multiply tile.
    pub(crate) strip: usize,
    pub(crate) copy: copy::Kernel<T>,
    pub(crate) transpose: copy::Kernel<T>,
    pub(crate) is_adjoint: unsafe fn(MatRef<'_, T>, MatRef<'_, T>) -> bool,
    pub(crate) pack: packed::Kernel<T>,
    pub(crate) multiply: tile::Kernel<T::Real>,
    pub(crate) paired: Option<paired::Kernel<T::Real>>,
    pub(crate) peak: unsafe fn(usize) -> f64,
    pub(crate) substitute: substitute::Kernel<T>,
    pub(crate) thin: thin::Kernel<T>,
    pub(crate) thin_exact: thin::Kernel<T>,
    pub(crate) lu_panel: lu_panel::Kernel<T>,
    pub(crate) small_lu: small::lu::Kernel<T>,
    pub(crate) cholesky: small::cholesky::Kernel<T>,
    /// For a lower triangle, and for an upper one.
    pub(crate) small_solve: [small::solve::Kernel<T>; 2],
    pub(crate) stack: stack::Kernel<T>,
    pub(crate) survey: survey::Kernel<T>,
    pub(crate) windows: windows::Kernel<T>,
    pub(crate) segments: segments::Kernel<T>,
    pub(crate) mirrored_segments: segments::MirroredKernel<T>,
}

impl<T: Scalar> Kernels<T> {
    /// `Narrow` is a register of at most eight lanes, for gathers.
    const fn new<V: Lanes<T>, Narrow: Lanes<T>>(kind: Kind) -> Self {
        Kernels {
            isa: Isa(kind),
            width: V::WIDTH,
            strip: V::WIDTH * V::TILE_VECTORS,
            copy: copy::copy_rows::<T, V>,
            transpose: copy::transpose::<T, V>,
            is_adjoint: copy::is_adjoint::<T, V>,
            pack: packed::pack::<T, V>,
            multiply: tile::multiply::<V>,
            paired: paired::Kernel::of::<V>(),
            peak: tile::peak::<V>,
            substitute: substitute::substitute::<T, V>,
            thin: thin::subtract::<T, V, false>,
            thin_exact: thin::subtract::<T, V, true>,
            lu_panel: lu_panel::factor::<T, V>,
            small_lu: small::lu::factor::<T, V>,
            cholesky: small::cholesky::Kernel::of::<V>(),
            small_solve: [small::solve::solve::<T, V, false>, small::solve::solve::<T, V, true>],
            stack: stack::solve::<T, V>,
            survey: survey::survey::<T, V>,
            windows: windows::multiply::<T, V>,
            segments: segments::add::<T, Narrow>,
            mirrored_segments: segments::add_mirrored::<T, V>,
        }
    }

    /// The columns of a multiply tile. Blocks are best a multiple of it.
    pub fn strip(&self) -> usize {
        self.strip
    }
}

/// A scalar type that has kernels: `f32`, `f64`, `c32` or `c64`.
pub trait Element: Scalar {
    /// The same kind of number in the other precision.
    type Other: Element<Other = Self>;
    /// The same kind of number in single precision.
    type Single: Element;

    /// The table for `isa`.
    #[doc(hidden)]
    fn kernels(isa: Isa) -> &'static Kernels<Self>;
}

macro_rules! element {
    ($($scalar:ident / $other:ident / $single:ident),*: $real:ident x $lanes:literal, $avx2:ident, $avx512:ident, $neon:ident) => {$(
        impl Element for $scalar {
            type Other = $other;
            type Single = $single;

            // Kept out of line, so that the kernels are compiled in this crate alone.
            #[inline(never)]
            fn kernels(isa: Isa) -> &'static Kernels<Self> {
                match isa.0 {
                    #[cfg(target_arch = "x86_64")]
                    Kind::Avx512 => &const { Kernels::new::<std::arch::x86_64::$avx512, std::arch::x86_64::$avx2>(Kind::Avx512) },
                    #[cfg(target_arch = "x86_64")]
                    Kind::Avx2 => &const { Kernels::new::<std::arch::x86_64::$avx2, std::arch::x86_64::$avx2>(Kind::Avx2) },
                    #[cfg(target_arch = "aarch64")]
                    Kind::Neon => &const { Kernels::new::<std::arch::aarch64::$neon, std::arch::aarch64::$neon>(Kind::Neon) },
                    Kind::Portable => &const { Kernels::new::<Array<$real, $lanes, 2>, Array<$real, $lanes, 2>>(Kind::Portable) },
                    #[cfg(feature = "wide-arrays")]
                    Kind::WideArrays => &const { Kernels::new::<Array<$real, { 4 * $lanes }, 4>, Array<$real, { 2 * $lanes }, 2>>(Kind::WideArrays) },
                }
            }
        }
    )*};
}

element!(f32 / f64 / f32, c32 / c64 / c32: f32 x 4, __m256, __m512, float32x4_t);
element!(f64 / f32 / f32, c64 / c32 / c32: f64 x 2, __m256d, __m512d, float64x2_t);

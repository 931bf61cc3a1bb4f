//! The choices that a caller can name.

use crate::Error;

macro_rules! named_choice {
    ($(#[$doc:meta])* $choice:ident, $what:literal { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $choice {
            #[default]
            $($(#[$variant_doc])* $variant,)*
        }

        impl $choice {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word for it on the command line, in Python and in reports.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $choice {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                Self::ALL.iter().copied().find(|choice| choice.name().eq_ignore_ascii_case(word)).ok_or_else(|| {
                    Error::BadOption(format!("unknown {} {word:?}: use one of {}", $what, [$($name),*].join(", ")))
                })
            }
        }
    };
}

pub(crate) use named_choice;

named_choice! {
    /// How to solve. Whichever factorization is asked for, LU and then QR take over if it proves unstable.
    Method, "method" {
        /// Choose from the matrix.
        Auto = "auto",
        /// LU with partial pivoting.
        Lu = "lu",
        /// Cholesky, for exactly Hermitian, positive definite matrices.
        Cholesky = "cholesky",
        /// LDLᴴ with bounded pivots, for exactly Hermitian matrices.
        Ldlt = "ldlt",
        /// Householder QR.
        Qr = "qr",
        /// The singular value decomposition, for least squares only.
        Svd = "svd",
        /// Division, for diagonal matrices.
        Diagonal = "diagonal",
        /// Substitution, for triangular matrices.
        Triangular = "triangular",
        /// LU with partial pivoting, for tridiagonal matrices.
        Tridiagonal = "tridiagonal",
        /// LU with partial pivoting, within the matrix's band.
        BandLu = "band_lu",
        /// Cholesky, within the matrix's band.
        BandCholesky = "band_cholesky",
        /// Independent diagonal blocks, each by the method that suits it.
        BlockDiagonal = "block_diagonal",
        /// Conjugate gradients, for Hermitian matrices that are positive or negative definite.
        Cg = "cg",
        /// MINRES, for Hermitian matrices.
        Minres = "minres",
        /// Restarted GMRES.
        Gmres = "gmres",
        /// BiCGStab.
        Bicgstab = "bicgstab",
        /// LSMR, for sparse least squares only.
        Lsmr = "lsmr",
    }
}

impl Method {
    /// Whether this is a Krylov method for square systems.
    pub fn is_iterative(self) -> bool {
        matches!(self, Method::Cg | Method::Minres | Method::Gmres | Method::Bicgstab)
    }
}

named_choice! {
    /// The approximate inverse of an iterative method. If one is named, the method `auto` iterates first.
    Preconditioner, "preconditioner" {
        /// Start with the cheapest that may work, and move on if it is slow.
        Auto = "auto",
        /// None.
        None = "none",
        /// The diagonal.
        Jacobi = "jacobi",
        /// Incomplete Cholesky with no fill, for Hermitian, definite matrices.
        Ic = "ic",
        /// Incomplete LU with no fill.
        Ilu = "ilu",
        /// Multigrid by aggregation, for matrices like those of diffusion.
        Multigrid = "multigrid",
    }
}

named_choice! {
    /// The precision of the factors. The answer is equally accurate either way.
    Precision, "precision" {
        /// Single-precision factors for double-precision input, where refining them pays.
        Auto = "auto",
        /// Never lower than the input's.
        Full = "full",
    }
}

named_choice! {
    /// Where to compute.
    Device, "device" {
        /// This machine's cores.
        Cpu = "cpu",
        /// An NVIDIA GPU. It needs the feature `cuda`, and without that gives [`Error::Unavailable`].
        Cuda = "cuda",
    }
}

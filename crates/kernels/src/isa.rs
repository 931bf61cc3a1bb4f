//! What this CPU offers.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
    #[cfg(feature = "wide-arrays")]
    WideArrays,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(crate) Kind);

impl Isa {
    /// All that can run here, fastest first.
    pub fn available() -> Vec<Isa> {
        let mut kinds = Vec::new();
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            if is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512bw")
            {
                kinds.push(Kind::Avx512);
            }
            kinds.push(Kind::Avx2);
        }
        #[cfg(target_arch = "aarch64")]
        kinds.push(Kind::Neon);
        kinds.push(Kind::Portable);
        #[cfg(feature = "wide-arrays")]
        kinds.push(Kind::WideArrays);
        kinds.into_iter().map(Isa).collect()
    }

    /// The one that `BACKSOLVE_KERNELS` names, if it can run here, or else the fastest.
    pub fn chosen() -> Isa {
        static CHOSEN: OnceLock<Isa> = OnceLock::new();
        *CHOSEN.get_or_init(|| {
            let wanted = std::env::var("BACKSOLVE_KERNELS").unwrap_or_default();
            let available = Isa::available();
            available.iter().copied().find(|isa| isa.name() == wanted).unwrap_or(available[0])
        })
    }

    /// The name in reports and in `BACKSOLVE_KERNELS`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => "neon",
            Kind::Portable => "portable",
            #[cfg(feature = "wide-arrays")]
            Kind::WideArrays => "wide-arrays",
        }
    }

    /// Whether additions have units of their own, beside those that multiply and add. AMD's cores do, and only they
    /// have SSE4a.
    pub(crate) fn has_separate_adders(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => is_x86_feature_detected!("sse4a"),
            #[cfg(feature = "wide-arrays")]
            Kind::WideArrays => true,
            _ => false,
        }
    }

    /// Calls `f`, which must be `#[inline(always)]`, with its plain loops compiled for this instruction set.
    #[inline(always)]
    pub fn vectorize<R>(self, f: impl FnOnce() -> R) -> R {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: an `Isa` exists only for what the CPU has.
            Kind::Avx512 => unsafe { crate::vector::avx512::with_avx512(f) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            Kind::Avx2 => unsafe { crate::vector::avx2::with_avx2(f) },
            _ => f(),
        }
    }
}

/// The size of one core's second-level cache, or a common size where the CPU does not tell.
pub fn level2_cache_bytes() -> usize {
    static BYTES: OnceLock<usize> = OnceLock::new();
    *BYTES.get_or_init(|| {
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        {
            #[allow(unused_unsafe)]
            // SAFETY: every x86-64 CPU has this leaf of CPUID.
            let kibibytes = unsafe { std::arch::x86_64::__cpuid(0x8000_0006) }.ecx as usize >> 16;
            if (128..=8192).contains(&kibibytes) {
                return kibibytes << 10;
            }
        }
        512 << 10
    })
}

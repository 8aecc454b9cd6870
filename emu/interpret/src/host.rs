//! Which vector instructions the host has.

use std::sync::LazyLock;

use isakit_emu_matrix::Level;

/// The vector instructions that the emulator may use. The results are the same with all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Vectors {
    /// None beyond those that every host of its kind has. Nothing is compiled.
    Portable,
    /// At most AVX2.
    Avx2,
    /// The widest that the host has, up to AVX-512.
    #[default]
    Best,
}

/// Proof that the host has some vector instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Host {
    has_avx2: bool,
    has_avx512: bool,
    pub(crate) matrices: Level,
}

#[cfg(target_arch = "x86_64")]
fn detect() -> (bool, bool) {
    use std::is_x86_feature_detected as has;
    let avx2 = has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("popcnt");
    (
        avx2,
        avx2 && has!("avx512f")
            && has!("avx512vl")
            && has!("avx512dq")
            && has!("avx512bw")
            && has!("avx512cd"),
    )
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> (bool, bool) {
    (false, false)
}

impl Host {
    /// Detects this host's vector instructions, up to `most`.
    pub fn new(most: Vectors) -> Self {
        static BEST: LazyLock<Host> = LazyLock::new(|| {
            let (has_avx2, has_avx512) = detect();
            Host { has_avx2, has_avx512, matrices: Level::best() }
        });
        match most {
            Vectors::Portable => Self { has_avx2: false, has_avx512: false, matrices: Level::portable() },
            Vectors::Avx2 => {
                Self { has_avx512: false, matrices: Level::avx2().unwrap_or_else(Level::portable), ..*BEST }
            }
            Vectors::Best => *BEST,
        }
    }

    /// Whether it has AVX2, with FMA, F16C and the instructions for bits that came with them.
    pub fn has_avx2(self) -> bool {
        self.has_avx2
    }

    /// Whether it also has AVX-512, with its F, CD, VL, DQ and BW parts.
    pub fn has_avx512(self) -> bool {
        self.has_avx512
    }
}

//! The compiled runtimes.

/// What a runtime does in the process that loads it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Records a build's commands, and puts edited files and rebuilt programs in place.
    Build,
    /// Times sites, tasks and locks.
    Timing,
    /// Traces the memory accesses of tasks.
    Tracing,
    /// Times waits, and is the ITT collector meanwhile.
    Waits,
    /// The ITT collector under every other verb.
    Itt,
    /// Skews the clocks, to show which output follows them.
    Skew,
    /// Runs OpenMP's threads in turns, beside [`Self::Tracing`].
    Team,
}

impl Role {
    /// The file name and the contents of the role's shared library.
    pub fn library(self) -> (&'static str, &'static [u8]) {
        macro_rules! embedded {
            ($name:literal) => {
                ($name, include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
            };
        }
        match self {
            Self::Build => embedded!("libadvisor_build.so"),
            Self::Timing => embedded!("libadvisor_timing.so"),
            Self::Tracing => embedded!("libadvisor_tracing.so"),
            Self::Waits => embedded!("libadvisor_waits.so"),
            Self::Skew => embedded!("libadvisor_skew.so"),
            Self::Team => embedded!("libadvisor_team.so"),
            Self::Itt => embedded!("libadvisor_itt.so"),
        }
    }
}

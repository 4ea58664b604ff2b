//! Which view of a survey is wanted, and of what part of it.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    TopDown,
    BottomUp,
    Loops,
    Functions,
    Modules,
    Threads,
    Source,
    Summary,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub view: View,
    /// Levels below the root.
    pub depth: Option<usize>,
    /// Rows with a smaller percentage of the time are left out.
    pub threshold: f64,
    /// A list by own time ends once its rows add up to this percentage.
    pub cumulative_threshold: Option<f64>,
    /// A thread's or a process's id or name.
    pub thread: Option<String>,
    /// Part of a module's path.
    pub module: Option<String>,
    /// Part of a function's name, or a loop's `FILE:LINE`.
    pub name: Option<String>,
    pub hide_inlined: bool,
    pub show_library: bool,
    pub assembly: bool,
}

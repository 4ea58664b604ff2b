//! What taking or importing a survey gives.

use advisor_results::Warning;
use advisor_results::survey::Survey;

pub struct Outcome {
    pub survey: Survey,
    pub warnings: Vec<Warning>,
    /// Absent if Advisor did not start the program.
    pub program_exit: Option<i32>,
    /// What was sampled, if Advisor did not start it and can tell.
    pub command: Vec<String>,
}

//! Stores a result and delivers its report.

use std::io::{ErrorKind, IsTerminal, Write};

use advisor_report::text::printable;
use advisor_results::Record;
use anyhow::{Context, Result, bail};

use crate::exit::UsageError;
use crate::options::{Common, Format};

/// Refuses, before the program runs, what would stop its report from being delivered.
pub fn check_before_collecting(common: &Common) -> Result<()> {
    if common.format != Format::Text && common.output.is_none() {
        bail!(UsageError(
            "the program owns standard output, so this format needs a file: add -o FILE".into()
        ));
    }
    if let Some(dir) = common.result_dir.as_deref().filter(|dir| advisor_results::load(dir).is_ok())
    {
        bail!(UsageError(format!(
            "{} already holds a result; remove it or choose another --result-dir",
            dir.display()
        )));
    }
    common.project().create().map(drop)
}

/// Stores `record` and reports it on standard error or in the `--output` file.
/// Returns the program's exit status.
pub fn finish_collecting<R: AsRef<[u8]>>(
    common: &Common,
    record: &Record,
    render: impl FnOnce() -> Result<R>,
) -> Result<i32> {
    // Neither failure may lose what the other step can still deliver.
    let stored = match &common.result_dir {
        Some(dir) => advisor_results::save(dir, record).map(|()| dir.clone()),
        None => common.project().add(record),
    };
    let delivered = render().and_then(|report| match &common.output {
        Some(_) => print(common, report),
        None => write_stream(anstream::stderr(), [b"\n", report.as_ref(), b"\n"].concat()),
    });
    let note = format!("Result stored in {}\n", printable(&stored?.to_string_lossy()));
    write_stream(anstream::stderr(), &note)?;
    delivered?;
    Ok(record.program_exit.unwrap_or(0))
}

/// Prints `report` on standard output, or in the `--output` file.
pub fn print(common: &Common, report: impl AsRef<[u8]>) -> Result<()> {
    let report = report.as_ref();
    let report = match common.format {
        Format::Text if common.output.is_none() => return write_stream(anstream::stdout(), report),
        Format::Text => &anstream::adapter::strip_bytes(report).into_vec(),
        Format::Csv => &advisor_report::with_delimiter(report, common.csv_delimiter)?,
        _ => report,
    };
    match &common.output {
        Some(file) => std::fs::write(file, report)
            .with_context(|| format!("cannot write the report to {}", file.display())),
        None if common.format == Format::Pprof && std::io::stdout().is_terminal() => {
            bail!(UsageError("a pprof profile is not text: add -o FILE".into()))
        }
        None => write_stream(std::io::stdout(), report),
    }
}

pub fn write_stream(mut stream: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stream.write_all(text.as_ref()).and_then(|()| stream.flush()) {
        // A reader such as `head` has seen all it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot print the report"),
    }
}

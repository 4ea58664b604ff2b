//! What the text reports of every kind share.

use std::path::Path;

use advisor_results::{Invocation, Warning};
use anstyle::{AnsiColor, Style};

pub const WIDTH: usize = 100;
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The user's text with its control characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[derive(Clone, Copy)]
pub enum DiffLine {
    File,
    Hunk,
    Added,
    Removed,
    Context,
}

/// The lines of a unified diff, printable but for their tabs.
pub fn diff_lines(diff: &str) -> impl Iterator<Item = (DiffLine, String)> {
    diff.lines().map(|line| {
        let kind = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => DiffLine::File,
            [b'@', ..] => DiffLine::Hunk,
            [b'+', ..] => DiffLine::Added,
            [b'-', ..] => DiffLine::Removed,
            _ => DiffLine::Context,
        };
        (kind, line.split('\t').map(printable).collect::<Vec<_>>().join("\t"))
    })
}

/// `text` folded to the report's width, with `lead` before the first line and spaces before the rest.
pub fn paragraph(lead: &str, text: &str) -> String {
    let indent = " ".repeat(textwrap::core::display_width(lead));
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(&printable(text), options) + "\n"
}

/// 1234567 as `1,234,567`.
pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// `1 task`, `2,000 tasks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A time in the unit that suits it, to three figures.
pub fn seconds(seconds: f64) -> String {
    let (value, unit) = match seconds.abs() {
        0.0 | 0.9995.. => (seconds, "s"),
        0.9995e-3.. => (seconds * 1e3, "ms"),
        0.9995e-6.. => (seconds * 1e6, "µs"),
        _ => (seconds * 1e9, "ns"),
    };
    let decimals = usize::from(value.abs() < 99.95) + usize::from(value.abs() < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// `file` relative to where the user ran Advisor, or from its package's folder for a dependency.
pub fn short_path<'a>(invocation: &Invocation, file: &'a str) -> &'a str {
    if let Some((_, in_registry)) = file.split_once("/registry/src/") {
        return in_registry.split_once('/').map_or(file, |(_, in_package)| in_package);
    }
    Path::new(file)
        .strip_prefix(&invocation.working_dir)
        .ok()
        .and_then(Path::to_str)
        .unwrap_or(file)
}

/// A command to paste into a shell: `advisor`, `arguments`, then the user's build and program.
pub fn next_command(invocation: &Invocation, arguments: &[&str]) -> String {
    let build = invocation.build.iter().flat_map(|build| ["--build", build]);
    let program = invocation.command.iter().map(String::as_str);
    let words =
        ["advisor"].iter().chain(arguments).copied().chain(build).chain(["--"]).chain(program);
    printable(&shlex::try_join(words).unwrap_or_default())
}

/// The program and its arguments, as the user would type them.
pub fn program_command(invocation: &Invocation) -> String {
    printable(&shlex::try_join(invocation.command.iter().map(String::as_str)).unwrap_or_default())
}

pub fn warnings(invocation: &Invocation, warnings: &[Warning]) -> String {
    let mut text = String::new();
    for warning in warnings {
        text += &paragraph(&format!("{CAUTION}warning{CAUTION:#}: "), &warning.message);
        if let Some(file) = &warning.file {
            let line = warning.line.map(|line| format!(":{line}")).unwrap_or_default();
            text += &format!("  --> {}{line}\n", printable(short_path(invocation, file)));
        }
    }
    text
}

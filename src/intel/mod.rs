//! Intel Advisor's and VTune's command lines, translated into Advisor's own.
//!
//! Theirs name the action in an option, with one dash or two. So any command line that starts with
//! an option is taken for one of theirs.

mod tables;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};

use crate::exit::UsageError;
use tables::{ANALYSES, RENAMED, REPORTS, WITHOUT_VALUE};

pub enum Request {
    /// Advisor's own arguments.
    Run(Vec<OsString>),
    Print(String),
}

/// An option as the user gave it, without its dashes.
struct Given {
    name: String,
    value: Option<OsString>,
}

macro_rules! refuse {
    ($($message:tt)*) => { bail!(UsageError(format!($($message)*))) };
}

/// `words` come after the command's name. `cli` tells which options Advisor has.
pub fn translate(words: Vec<OsString>, cli: &clap::Command) -> Result<Request> {
    match words.first().map(|first| first.as_bytes()) {
        Some(b"-help") => return Ok(Request::Run(vec!["--help".into()])),
        Some(b"-version") => return Ok(Request::Run(vec!["--version".into()])),
        Some(b"-h" | b"--help" | b"-V" | b"--version") => return Ok(Request::Run(words)),
        Some([b'-', ..]) => {}
        _ => return Ok(Request::Run(words)),
    }
    let (mut options, program) = split(words, cli)?;
    let is_action = |given: &mut Given| tables::ACTIONS.contains(&given.name.as_str());
    let actions: Vec<_> = options.extract_if(.., is_action).collect();
    let [action] = &actions[..] else {
        refuse!(
            "name one action: start with a verb, as in `advisor survey -- PROGRAM`, or give one --collect or --report"
        );
    };
    let mut native = match action.name.as_str() {
        "collect" | "c" => words_of(action.look_up(ANALYSES)?),
        "report" | "R" => report(action, &mut options)?,
        "finalize" => finalize(&options)?,
        "collect-list" => return Ok(Request::Print(tables::listing(ANALYSES))),
        "report-list" => return Ok(Request::Print(tables::listing(REPORTS))),
        _ => return Ok(Request::Print(tables::KNOBS.to_owned())),
    };
    let verb = cli.find_subcommand(&native[0]).expect("the tables name Advisor's verbs");
    for given in &options {
        for (name, value) in given.translated()? {
            if !verb.get_arguments().any(|argument| argument.get_long() == Some(name)) {
                refuse!(
                    "--{} does not apply to `advisor {}`; leave it out",
                    given.name,
                    verb.get_name()
                );
            }
            if name == "view" {
                native.retain(|word| !word.as_bytes().starts_with(b"--view="));
            }
            native.push(option(name, value.as_deref()));
        }
    }
    if !program.is_empty() {
        native.extend(["--".into()].into_iter().chain(program));
    }
    Ok(Request::Run(native))
}

/// The options, and the program with its arguments, before which Intel needs no `--`.
fn split(words: Vec<OsString>, cli: &clap::Command) -> Result<(Vec<Given>, Vec<OsString>)> {
    let mut words = words.into_iter().peekable();
    let mut options = Vec::new();
    let is_option = |word: &OsString| word.as_bytes().starts_with(b"-");
    while let Some(word) = words.next_if(is_option).filter(|word| word != "--") {
        let (name, value) = split_once(&word, b'=');
        let spelled = name.to_string_lossy();
        let name = spelled.trim_start_matches('-');
        let mut own = cli.get_subcommands().flat_map(clap::Command::get_arguments);
        let takes_value = match own.find(|argument| argument.get_long() == Some(name)) {
            _ if tables::is_intels(name) => !WITHOUT_VALUE.contains(&name),
            Some(argument) => argument.get_action().takes_values(),
            None => refuse!("{spelled} has no counterpart in Advisor; leave it out"),
        };
        let value = value.map(OsStr::to_owned).or_else(|| words.next_if(|_| takes_value));
        if takes_value && value.is_none() {
            refuse!("{spelled} needs a value");
        }
        options.push(Given { name: name.to_owned(), value });
    }
    Ok((options, words.collect()))
}

fn report(action: &Given, options: &mut Vec<Given>) -> Result<Vec<OsString>> {
    let mut native = words_of(action.look_up(REPORTS)?);
    let is_result = |given: &Given| matches!(given.name.as_str(), "r" | "result-dir");
    match options.iter().filter(|given| is_result(given)).count() {
        // Any kind of result has a summary.
        1 if action.text() == "summary" => native.retain(|word| word != "--kind=survey"),
        0 | 1 => {}
        _ => {
            // A comparison has one view.
            options.retain(|given| given.name != "group-by" || given.text() != "function");
            let results = options.extract_if(.., |given| is_result(given));
            native = ["compare".into()].into_iter().chain(results.flat_map(|r| r.value)).collect();
        }
    }
    Ok(native)
}

/// Advisor resolves symbols while it collects and keeps no addresses, so every result is final.
fn finalize(options: &[Given]) -> Result<Vec<OsString>> {
    if options.iter().any(|given| given.name == "search-dir") {
        refuse!(
            "--finalize cannot use --search-dir, since a result keeps names and not addresses; collect again with that --search-dir"
        );
    }
    anstream::eprintln!("Symbols were resolved when this result was collected.");
    Ok(words_of("report --view=summary"))
}

impl Given {
    fn text(&self) -> String {
        self.value.as_deref().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn look_up(&self, table: &[(&str, &'static str)]) -> Result<&'static str> {
        let value = self.text().to_lowercase();
        let Some((_, native)) = table.iter().find(|(name, _)| *name == value) else {
            let known: Vec<_> = table.iter().map(|(name, _)| *name).collect();
            refuse!(
                "--{}={value} has no counterpart in Advisor; use {}",
                self.name,
                known.join(", ")
            );
        };
        Ok(native)
    }

    /// Advisor's options for this one.
    fn translated(&self) -> Result<Vec<(&str, Option<OsString>)>> {
        let text = self.text();
        let one = |name, value: &str| vec![(name, Some(value.into()))];
        Ok(match self.name.as_str() {
            "select" => text.split(',').flat_map(|place| one("loop", place.trim())).collect(),
            "group-by" => one("view", self.look_up(tables::GROUPS)?),
            "threading-model" => one("model", self.look_up(tables::MODELS)?),
            "duration" if text == "unlimited" => Vec::new(),
            "resume-after" if text.parse::<u64>().is_ok() => one("resume-after", &(text + "ms")),
            "knob" | "k" => match text.split_once('=') {
                Some(("sampling-interval", milliseconds)) => one("interval", milliseconds),
                _ => refuse!(
                    "-knob {text} has no counterpart in Advisor; the only knob is sampling-interval=MS"
                ),
            },
            "search-dir" => {
                let dirs = search_dirs(self.value.as_deref().unwrap_or_default());
                dirs.into_iter().map(|dir| ("search-dir", Some(dir))).collect()
            }
            name => {
                let renamed = RENAMED.iter().find(|(intel, _)| *intel == name);
                vec![(renamed.map_or(name, |(_, native)| native), self.value.clone())]
            }
        })
    }
}

/// The folders of `KIND[:FLAGS]=DIR`, where the flag `r` adds every folder below.
fn search_dirs(value: &OsStr) -> Vec<OsString> {
    let (prefix, dir) = split_once(value, b'=');
    let (kind, flags) = split_once(prefix, b':');
    let is_kind = ["src", "sym", "bin", "all"].iter().any(|known| kind == *known);
    let Some(dir) = dir.filter(|_| is_kind) else { return vec![value.to_owned()] };
    let is_recursive = flags.is_some_and(|flags| flags.as_bytes().contains(&b'r'));
    let below = crate::tree::entries(dir.as_ref()).take_while(|_| is_recursive).flatten();
    let below = below.filter(|entry| entry.depth() > 0 && entry.file_type().is_dir());
    [dir.to_owned()].into_iter().chain(below.map(|entry| entry.into_path().into())).collect()
}

fn split_once(word: &OsStr, separator: u8) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == separator).map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

fn words_of(command: &str) -> Vec<OsString> {
    command.split(' ').map(OsString::from).collect()
}

fn option(name: &str, value: Option<&OsStr>) -> OsString {
    let mut word = OsString::from(format!("--{name}"));
    word.extend(value.into_iter().flat_map(|value| ["=".as_ref(), value]));
    word
}

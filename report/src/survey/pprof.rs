//! A survey as a pprof profile, with loops as frames.
//!
//! The messages are those of `profile.proto`, with only the fields that a survey fills.

use std::collections::HashMap;
use std::io::Write;

use advisor_results::Record;
use advisor_results::survey::{Frame, Survey};
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::options::Options;
use super::selection::{Label, Selection};

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    /// The other messages give a string as its index here.
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(int64, tag = 10)]
    duration_ns: i64,
    #[prost(message, optional, tag = 11)]
    period_type: Option<ValueType>,
    #[prost(int64, tag = 12)]
    period: i64,
    #[prost(int64, repeated, tag = 13)]
    comments: Vec<i64>,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(int64, tag = 1)]
    name: i64,
    #[prost(int64, tag = 2)]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    values: Vec<i64>,
    #[prost(message, repeated, tag = 3)]
    tags: Vec<Tag>,
}

#[derive(Message)]
struct Tag {
    #[prost(int64, tag = 1)]
    key: i64,
    #[prost(int64, tag = 2)]
    text: i64,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function: u64,
    #[prost(int64, tag = 2)]
    number: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int64, tag = 2)]
    name: i64,
    #[prost(int64, tag = 4)]
    file: i64,
    #[prost(int64, tag = 5)]
    start_line: i64,
}

#[derive(Default)]
struct Builder {
    profile: Profile,
    string_indices: HashMap<String, i64>,
    location_ids: HashMap<(u64, u32), u64>,
}

impl Builder {
    fn string(&mut self, text: &str) -> i64 {
        *self.string_indices.entry(text.to_owned()).or_insert_with(|| {
            self.profile.strings.push(text.to_owned());
            self.profile.strings.len() as i64 - 1
        })
    }

    fn location(&mut self, frame: &Frame) -> u64 {
        let function = frame.scope.0 as u64 + 1;
        *self.location_ids.entry((function, frame.line)).or_insert_with(|| {
            let id = self.profile.locations.len() as u64 + 1;
            let lines = vec![Line { function, number: frame.line.into() }];
            self.profile.locations.push(Location { id, lines });
            id
        })
    }
}

fn nanoseconds(seconds: f64) -> i64 {
    (seconds * 1e9).round() as i64
}

pub fn pprof(record: &Record, survey: &Survey, options: &Options) -> Result<Vec<u8>> {
    let selection = Selection::new(survey, options)?;
    let mut builder = Builder::default();
    // The format reserves index 0 for the empty string.
    builder.string("");
    let cpu = ValueType { name: builder.string("cpu"), unit: builder.string("nanoseconds") };
    let functions = survey.scopes.iter().zip(1..).map(|(scope, id)| Function {
        id,
        name: builder.string(&Label::of(scope).distinct_name()),
        file: builder.string(scope.file.as_deref().unwrap_or_default()),
        start_line: scope.line.into(),
    });
    let functions = functions.collect();
    let samples = selection.paths.iter().map(|path| {
        let thread = &survey.threads[path.thread.0];
        let text = builder.string(&format!("{} ({})", thread.name, thread.tid));
        Sample {
            locations: path.frames.iter().rev().map(|frame| builder.location(frame)).collect(),
            values: vec![nanoseconds(path.cpu_s)],
            tags: vec![Tag { key: builder.string("thread"), text }],
        }
    });
    let samples = samples.collect();
    let comments = record.warnings.iter().map(|warning| builder.string(&warning.message)).collect();
    let profile = Profile {
        sample_types: vec![cpu],
        samples,
        functions,
        duration_ns: nanoseconds(survey.elapsed_s),
        period_type: Some(cpu),
        period: nanoseconds(survey.quality.interval_s),
        comments,
        ..builder.profile
    };
    let mut file = GzEncoder::new(Vec::new(), Compression::default());
    file.write_all(&profile.encode_to_vec())?;
    Ok(file.finish()?)
}

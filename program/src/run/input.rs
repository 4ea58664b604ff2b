//! Gives every run of the program the same standard input.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::NoRoom;

const NO_ROOM: &str =
    "TMPDIR has no room for a copy of standard input; give the input from a file, with `<`";

/// Advisor's standard input, for a verb that may run the program more than once.
pub(super) struct Input(Kind);

enum Kind {
    File {
        file: File,
        start: u64,
    },
    Stream(Arc<Recording>),
    /// Typing cannot be recorded without taking the terminal from the program, so only the first
    /// run has it. Later ones get an empty line, which shows whether they read.
    Terminal {
        used: bool,
        stand_in: Option<PipeReader>,
    },
    Device,
}

/// A stream, and a copy of as much as the runs have asked for.
struct Recording {
    source: Mutex<File>,
    copy: File,
    /// Set when the copy could not be written. The run that was reading still gets all its input.
    has_gap: AtomicBool,
    has_ended: AtomicBool,
}

impl Input {
    pub fn new() -> Result<Self> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(Self(if file.is_terminal() {
            Kind::Terminal { used: false, stand_in: None }
        } else if kind.is_file() {
            Kind::File { start: file.stream_position()?, file }
        } else if kind.is_fifo() || kind.is_socket() {
            let copy = tempfile::tempfile().context("cannot keep a copy of standard input")?;
            let (has_gap, has_ended) = Default::default();
            Kind::Stream(Arc::new(Recording { source: Mutex::new(file), copy, has_gap, has_ended }))
        } else {
            Kind::Device
        }))
    }

    /// Whether the run that just ended tried to read what only the first run had.
    pub fn was_missed(&mut self) -> bool {
        let Kind::Terminal { stand_in, .. } = &mut self.0 else { return false };
        stand_in.take().is_some_and(|mut unread| unread.read_exact(&mut [0]).is_err())
    }

    /// Changes whenever what later runs would read does. `None` for a stream with more to come.
    pub fn state(&self) -> Option<String> {
        Some(match &self.0 {
            Kind::File { file, start } => {
                let it = file.metadata().ok()?;
                format!("{:?}", (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec(), start))
            }
            Kind::Stream(recording) => recording.state()?,
            Kind::Terminal { .. } => "terminal".into(),
            Kind::Device => format!("device {}", std::fs::metadata("/dev/stdin").ok()?.rdev()),
        })
    }

    /// The standard input for one of several runs at once, each of which needs its own position.
    pub fn for_run_beside(&mut self) -> Result<Stdio> {
        Ok(match self.0 {
            Kind::File { start, .. } => {
                let mut file = File::open("/proc/self/fd/0")?;
                file.seek(SeekFrom::Start(start))?;
                file.into()
            }
            Kind::Stream(_) => self.for_run()?,
            Kind::Terminal { .. } | Kind::Device => Stdio::null(),
        })
    }

    /// The standard input for the next run.
    pub fn for_run(&mut self) -> Result<Stdio> {
        Ok(match &mut self.0 {
            Kind::File { file, start } => {
                file.seek(SeekFrom::Start(*start))?;
                Stdio::inherit()
            }
            Kind::Stream(recording) => {
                ensure!(!recording.has_gap.load(Relaxed), NoRoom(NO_ROOM.into()));
                let (reader, writer) = io::pipe()?;
                let recording = Arc::clone(recording);
                // It ends with the input, or with a broken pipe when the program does.
                std::thread::spawn(move || recording.feed(writer));
                reader.into()
            }
            Kind::Terminal { used: true, stand_in } => {
                let (reader, mut writer) = io::pipe()?;
                writer.write_all(b"\n")?;
                stand_in.insert(reader).try_clone()?.into()
            }
            Kind::Terminal { used, .. } => {
                *used = true;
                Stdio::inherit()
            }
            Kind::Device => Stdio::inherit(),
        })
    }
}

impl Recording {
    fn state(&self) -> Option<String> {
        let has_ended = self.has_ended.load(Relaxed);
        let (mut buffer, mut position, mut hasher) = (vec![0; 1 << 16], 0, DefaultHasher::new());
        while let length @ 1.. = self.copy.read_at(&mut buffer, position).ok()? {
            hasher.write(&buffer[..length]);
            position += length as u64;
        }
        // A program that had read from a stream with nothing in it yet would still be waiting.
        let is_known = (has_ended || position == 0) && !self.has_gap.load(Relaxed);
        is_known.then(|| format!("{position} bytes {:x}", hasher.finish()))
    }

    fn feed(&self, mut program: PipeWriter) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        let mut position = 0;
        loop {
            let length = match self.copy.read_at(&mut buffer, position)? {
                0 => self.extend(&mut buffer, position)?,
                length => length,
            };
            if length == 0 {
                return Ok(());
            }
            program.write_all(&buffer[..length])?;
            position += length as u64;
        }
    }

    fn extend(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
        // An earlier run's thread may have been waiting for these very bytes.
        let mut length = self.copy.read_at(buffer, position)?;
        if length == 0 {
            length = source.read(buffer)?;
            self.has_ended.fetch_or(length == 0, Relaxed);
            if self.has_gap.load(Relaxed)
                || self.copy.write_all_at(&buffer[..length], position).is_err()
            {
                self.has_gap.store(true, Relaxed);
            }
        }
        Ok(length)
    }
}

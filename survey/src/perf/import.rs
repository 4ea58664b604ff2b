//! Reads a recording of `perf record`.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::time::Duration;

use advisor_debuginfo::Image;
use advisor_results::Warning;
use advisor_results::survey::{Quality, Sampler};
use advisor_stacks::arch;
use anyhow::{Context, Result, bail, ensure};
use linux_perf_data::linux_perf_event_reader::{
    AttrFlags, PerfEventAttr, PerfEventType, RecordType, SampleFormat, SamplingPolicy,
    SoftwareCounterType,
};
use linux_perf_data::{AttributeDescription, PerfFile, PerfFileReader, PerfFileRecord};

use super::stream::{OpenRecorded, Stream, Weighting};
use crate::outcome::Outcome;
use crate::profile::Profile;

const HOW_TO_RECORD: &str = "record with `perf record -e cpu-clock --call-graph dwarf -- PROGRAM`";

pub fn import(path: &Path, search_dirs: &[PathBuf]) -> Result<Outcome> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let PerfFileReader { mut perf_file, mut record_iter } =
        PerfFileReader::parse_file(BufReader::new(file)).with_context(|| {
            format!("{} is not a whole recording; {HOW_TO_RECORD}", path.display())
        })?;
    let is_compressed = perf_file.compression_info().is_ok_and(|info| info.is_some());
    ensure!(!is_compressed, "{} is compressed; record without -z", path.display());
    if let Ok(Some(recorded)) = perf_file.arch()
        && recorded != arch::NAME
    {
        bail!("{} was recorded on {recorded}; import it on such a machine", path.display());
    }
    let mut events = perf_file.event_attributes().iter().enumerate();
    let (event, attributes, (weighting, interval)) = events
        .find_map(|(index, event)| Some((index, event.attr, weighting(&event.attr)?)))
        .with_context(|| {
            format!("the samples in {} do not measure time; {HOW_TO_RECORD}", path.display())
        })?;

    let is_counted = |(index, other): (usize, &AttributeDescription)| {
        index == event
            || is_for_other_cores(attributes.type_, other.attr.type_)
                && self::weighting(&other.attr) == Some((weighting, interval))
    };
    let counted: Vec<_> = perf_file.event_attributes().iter().enumerate().map(is_counted).collect();

    let has_stacks =
        attributes.sample_format.intersects(SampleFormat::STACK_USER | SampleFormat::CALLCHAIN);
    let quality = Quality {
        sampler: Sampler::Imported,
        interval_s: interval.as_secs_f64(),
        has_stacks,
        ..Quality::default()
    };
    let mut profile = Profile::new(quality, search_dirs, Vec::new());
    let mut stream = Stream::new(weighting, Some(opener(&perf_file, search_dirs)));
    let mut warnings = Vec::new();
    let mut first_time = None;
    while let Some(record) = record_iter.next_record(&mut perf_file).transpose() {
        match record {
            Ok(PerfFileRecord::EventRecord { attr_index, record }) => {
                if record.record_type == RecordType::SAMPLE {
                    if counted.get(attr_index) != Some(&true) {
                        continue;
                    }
                    let time = record.timestamp().unwrap_or(0);
                    profile.counts.elapsed =
                        Duration::from_nanos(time.saturating_sub(*first_time.get_or_insert(time)));
                }
                stream.consume(&record, &mut profile);
            }
            Ok(PerfFileRecord::UserRecord(_)) => {}
            Err(error) => {
                let message =
                    format!("the recording is damaged ({error}), and only its first part was read");
                warnings.push(Warning::new("damaged-recording", message));
                break;
            }
        }
    }
    if attributes.flags.contains(AttrFlags::EXCLUDE_KERNEL) {
        let message = "the recording has no samples in the kernel, so loops that make system calls or \
                       cause page faults look too small; `advisor survey` counts that time";
        warnings.push(Warning::new("kernel-time", message));
    }
    let (survey, found) = profile.finish()?;
    warnings.extend(found);
    Ok(Outcome { survey, warnings, program_exit: None, command: recorded_command(&perf_file) })
}

/// On a hybrid processor, perf opens a hardware event once for each kind of core.
fn is_for_other_cores(event: PerfEventType, other: PerfEventType) -> bool {
    use PerfEventType::Hardware;
    matches!((event, other), (Hardware(id, cores), Hardware(other_id, other_cores))
        if discriminant(&id) == discriminant(&other_id) && cores.0 != other_cores.0)
}

/// How much time each sample of an event stands for, and the interval between them.
fn weighting(event: &PerfEventAttr) -> Option<(Weighting, Duration)> {
    use SoftwareCounterType::{CpuClock, TaskClock};
    let is_clock = matches!(event.type_, PerfEventType::Software(CpuClock | TaskClock));
    let interval = match event.sampling_policy {
        SamplingPolicy::Period(nanoseconds) if is_clock => Duration::from_nanos(nanoseconds.get()),
        // The kernel tunes a hardware counter's period to keep the frequency.
        SamplingPolicy::Frequency(hertz)
            if is_clock || matches!(event.type_, PerfEventType::Hardware(..)) =>
        {
            Duration::from_nanos(1_000_000_000u64.checked_div(hertz)?)
        }
        _ => return None,
    };
    let has_own_period = is_clock && event.sample_format.contains(SampleFormat::PERIOD);
    Some((if has_own_period { Weighting::Period } else { Weighting::Fixed(interval) }, interval))
}

/// Opens the very build that was recorded, where its build id is known.
fn opener(recording: &PerfFile, search_dirs: &[PathBuf]) -> OpenRecorded {
    let known = recording.build_ids().unwrap_or_default().into_values();
    let build_ids: HashMap<_, _> = known.map(|file| (file.path, file.build_id)).collect();
    let search_dirs = search_dirs.to_vec();
    Box::new(move |path| {
        let recorded_id = build_ids.get(path.as_os_str().as_encoded_bytes());
        // perf pads a short id with zeros, and the reader strips them.
        let is_same = |image: &Image| {
            recorded_id.is_none_or(|recorded| {
                image.build_id().is_some_and(|id| id.iter().zip(recorded).all(|(a, b)| a == b))
            })
        };
        let moved = search_dirs.iter().filter_map(|dir| Some(dir.join(path.file_name()?)));
        [path.to_owned()]
            .into_iter()
            .chain(moved)
            .filter_map(|path| Image::open(&path).ok())
            .find(is_same)
    })
}

/// What followed `--` on perf's command line.
fn recorded_command(recording: &PerfFile) -> Vec<String> {
    let words = recording.cmdline().ok().flatten().unwrap_or_default();
    words.into_iter().skip_while(|word| *word != "--").skip(1).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use linux_perf_data::linux_perf_event_reader::HardwareEventId::{CpuCycles, Instructions};
    use linux_perf_data::linux_perf_event_reader::PerfEventType::Hardware;
    use linux_perf_data::linux_perf_event_reader::PmuTypeId;

    #[test]
    fn cycles_count_on_every_kind_of_core_and_no_time_counts_twice() {
        let counts = |id, cores| {
            super::is_for_other_cores(
                Hardware(CpuCycles, PmuTypeId(4)),
                Hardware(id, PmuTypeId(cores)),
            )
        };
        assert!(counts(CpuCycles, 10));
        assert!(!counts(CpuCycles, 4) && !counts(Instructions, 10));
    }
}

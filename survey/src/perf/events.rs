//! Opens the CPU-clock events, and reads their records in order of time.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Duration;

use advisor_stacks::arch;
use linux_perf_data::linux_perf_event_reader::{
    Endianness, PerfEventAttr, RawEventRecord, RecordParseInfo,
};
use perf_event_open_sys::bindings::{self as abi, perf_event_attr};

use super::ring::Ring;
use crate::clock;

/// Close to the most that fits in a record.
const STACK_COPY_BYTES: u32 = 63 << 10;
/// The first that the user may lock in memory is taken. The last is the default allowance.
const RING_BYTES: [usize; 4] = [4 << 20, 2 << 20, 1 << 20, 512 << 10];
const ALL_RINGS_BYTES: usize = 64 << 20;

pub struct Events {
    rings: Vec<Ring>,
    /// The events of further threads, which write to the same rings.
    _others: Vec<File>,
    info: RecordParseInfo,
    /// Whether samples are also taken during system calls and page faults.
    pub sees_kernel: bool,
    /// How long the rings can safely go unread.
    pub patience: Duration,
}

impl Events {
    /// Samples the programs that this thread starts from now on, each from its `exec`.
    pub fn for_children(period: Duration, stacks: bool) -> io::Result<Self> {
        let mut attributes = attributes(period, stacks);
        attributes.set_disabled(1);
        attributes.set_enable_on_exec(1);
        Self::open(attributes, &[0], period)
    }

    /// Samples running threads, and all that they start.
    pub fn for_threads(tids: &[i32], period: Duration, stacks: bool) -> io::Result<Self> {
        Self::open(attributes(period, stacks), tids, period)
    }

    fn open(mut attributes: perf_event_attr, tids: &[i32], period: Duration) -> io::Result<Self> {
        let events = open_on_each_cpu(attributes, tids).or_else(|_| {
            attributes.set_exclude_kernel(1);
            open_on_each_cpu(attributes, tids)
        })?;
        let map_all = |bytes| -> io::Result<Vec<_>> {
            events.iter().map(|on_cpu| Ring::map(on_cpu[0].try_clone()?, bytes)).collect()
        };
        let [larger @ .., smallest] = RING_BYTES;
        let mut modest = larger.into_iter().filter(|bytes| bytes * events.len() <= ALL_RINGS_BYTES);
        let (rings, ring_bytes) = match modest.find_map(|bytes| Some((map_all(bytes).ok()?, bytes)))
        {
            Some(mapped) => mapped,
            None => (map_all(smallest)?, smallest),
        };
        let mut others = Vec::new();
        for (ring, on_cpu) in rings.iter().zip(events) {
            for event in on_cpu.into_iter().skip(1) {
                // SAFETY: both are open perf events.
                if unsafe {
                    perf_event_open_sys::ioctls::SET_OUTPUT(
                        event.as_raw_fd(),
                        ring.event.as_raw_fd(),
                    )
                } < 0
                {
                    return Err(io::Error::last_os_error());
                }
                others.push(event);
            }
        }
        let samples_held = ring_bytes as u32 / STACK_COPY_BYTES;
        Ok(Self {
            rings,
            _others: others,
            info: parse_info(&attributes)?,
            sees_kernel: attributes.exclude_kernel() == 0,
            patience: period * samples_held / 8,
        })
    }

    /// Hands over the records made up to `until`. A later one must wait, since an earlier record
    /// that it depends on may not be visible yet in another CPU's ring.
    pub fn drain(&mut self, until: Duration, mut consume: impl FnMut(&RawEventRecord)) {
        let info = self.info;
        let next_time = |ring: &Ring| {
            let time = Duration::from_nanos(ring.peek(info)?.timestamp().unwrap_or(0));
            (time <= until).then_some(time)
        };
        let mut times: Vec<_> = self.rings.iter().map(next_time).collect();
        while let Some((_, index)) =
            times.iter().zip(0..).filter_map(|(time, index)| Some(((*time)?, index))).min()
        {
            let ring: &mut Ring = &mut self.rings[index];
            if let Some(record) = ring.peek(info) {
                consume(&record);
                ring.release(record.data.len());
            }
            times[index] = next_time(ring);
        }
    }
}

fn attributes(period: Duration, stacks: bool) -> perf_event_attr {
    let mut attributes = perf_event_attr {
        size: size_of::<perf_event_attr>() as u32,
        type_: abi::PERF_TYPE_SOFTWARE,
        config: abi::PERF_COUNT_SW_CPU_CLOCK.into(),
        ..perf_event_attr::default()
    };
    attributes.__bindgen_anon_1.sample_period = period.as_nanos() as u64;
    attributes.sample_type =
        (abi::PERF_SAMPLE_TID | abi::PERF_SAMPLE_TIME | abi::PERF_SAMPLE_REGS_USER).into();
    attributes.sample_regs_user =
        arch::PERF_REGISTERS.iter().fold(1 << arch::PERF_PC, |mask, bit| mask | 1 << bit);
    if stacks {
        attributes.sample_type |= u64::from(abi::PERF_SAMPLE_STACK_USER);
        attributes.sample_stack_user = STACK_COPY_BYTES;
    }
    attributes.clockid = clock::CLOCK.as_raw();
    attributes.set_use_clockid(1);
    attributes.set_exclude_hv(1);
    attributes.set_inherit(1);
    attributes.set_sample_id_all(1);
    attributes.set_mmap(1);
    attributes.set_mmap2(1);
    attributes.set_comm(1);
    attributes.set_comm_exec(1);
    attributes.set_task(1);
    attributes.set_context_switch(1);
    attributes
}

fn parse_info(attributes: &perf_event_attr) -> io::Result<RecordParseInfo> {
    // SAFETY: the structure is plain integers with no padding.
    let bytes = unsafe {
        std::slice::from_raw_parts(
            std::ptr::from_ref(attributes).cast::<u8>(),
            size_of_val(attributes),
        )
    };
    let (parsed, _) = PerfEventAttr::parse::<_, byteorder::LittleEndian>(bytes)?;
    Ok(RecordParseInfo::new(&parsed, Endianness::LittleEndian))
}

/// For each CPU, an event for each thread. The kernel maps an inherited event only if it has a CPU.
fn open_on_each_cpu(mut attributes: perf_event_attr, tids: &[i32]) -> io::Result<Vec<Vec<File>>> {
    let mut events = Vec::new();
    for cpu in online_cpus()? {
        let mut on_cpu = Vec::new();
        for &tid in tids {
            let flags = abi::PERF_FLAG_FD_CLOEXEC.into();
            // SAFETY: `attributes` is valid and states its own size.
            match unsafe {
                perf_event_open_sys::perf_event_open(&raw mut attributes, tid, cpu, -1, flags)
            } {
                // SAFETY: the descriptor is new, and nothing else owns it.
                descriptor @ 0.. => on_cpu.push(unsafe { File::from_raw_fd(descriptor) }),
                _ if nix::errno::Errno::last() == nix::errno::Errno::ESRCH => {}
                _ => return Err(io::Error::last_os_error()),
            }
        }
        if on_cpu.is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        events.push(on_cpu);
    }
    Ok(events)
}

fn online_cpus() -> io::Result<Vec<i32>> {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online")?;
    let ranges = list.trim().split(',').filter_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse().ok()?..=last.parse().ok()?)
    });
    Ok(ranges.flatten().collect())
}

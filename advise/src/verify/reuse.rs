//! Stores the runs that are compared, and serves them to a retry in the same order.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::outputs::Output;
use super::run::Ran;
use super::speed::Timed;
use crate::cache::Cache;

#[derive(Default)]
pub(super) struct KeptRuns {
    pub cache: Rc<Cache>,
    /// How many runs of each kind this command has had.
    counts: RefCell<BTreeMap<String, usize>>,
}

/// With digests in the place of contents.
#[derive(Serialize, Deserialize)]
struct KeptRun {
    status: i32,
    time: Timed,
    stdout: String,
    outputs: Vec<(Output, Option<String>)>,
}

impl KeptRuns {
    /// The key of the next run of this kind.
    pub fn next_key(&self, kind: String) -> (String, usize) {
        let mut counts = self.counts.borrow_mut();
        let count = counts.entry(kind.clone()).or_default();
        *count += 1;
        (kind, *count)
    }

    pub fn get(&self, key: &(String, usize)) -> Option<Ran> {
        let KeptRun { status, time, stdout, outputs } = self.cache.get(key)?;
        let read = |(output, digest): (_, Option<String>)| match digest {
            Some(digest) => Some((output, Some(self.cache.bytes(&digest)?))),
            None => Some((output, None)),
        };
        let outputs = outputs.into_iter().map(read).collect::<Option<_>>()?;
        let stdout = Some(self.cache.bytes(&stdout)?);
        Some(Ran { status: Some(status), time, stdout, outputs, is_reused: true })
    }

    /// A run that was killed is not kept, nor one whose output is too large.
    pub fn put(&self, key: &(String, usize), ran: &Ran) -> Option<()> {
        let status = ran.status.filter(|&status| status < 128)?;
        let write = |(output, bytes): (&Output, &Option<Vec<u8>>)| match bytes {
            Some(bytes) => Some((output.clone(), Some(self.cache.add_bytes(bytes)?))),
            None => Some((output.clone(), None)),
        };
        let outputs = ran.outputs.iter().map(write).collect::<Option<_>>()?;
        let stdout = self.cache.add_bytes(ran.stdout.as_ref()?)?;
        self.cache.put(key, &KeptRun { status, time: ran.time, stdout, outputs });
        Some(())
    }
}

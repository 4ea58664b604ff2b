//! `getdents64`, for a folder in which the view differs from its source.
//!
//! The place in a listing must live in the caller's open file, so that `rewinddir` and `close` work.
//! We cannot seek that file, so each call swaps it for a new one that is at the next place.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::errno::Errno;

use crate::files::{View, errno};
use crate::intercept::{Reply, Request};

/// Our places count from here, which tells them from the kernel's: those are small, or hashes.
const FIRST_PLACE: u64 = 0x5AD0_0000;

/// The names of each folder that was listed. They are only ever added to, so that a place stays
/// true while the program removes what it has listed.
#[derive(Default)]
pub struct Listings(HashMap<PathBuf, Vec<OsString>>);

impl Listings {
    pub fn list(
        &mut self,
        view: &View,
        request: &Request,
        descriptor: i32,
        buffer: u64,
        size: usize,
    ) -> nix::Result<Reply> {
        let dir = view.find_open(request, descriptor)?;
        if !dir.is_dir() || dir.is_nameless {
            return Ok(Reply::Continue);
        }
        let info = format!("fdinfo/{descriptor}");
        let place = request.proc_field(&info, "pos:", 10).ok_or(Errno::EBADF)?;
        let is_ours =
            |names: &Vec<_>| (FIRST_PLACE..=FIRST_PLACE + names.len() as u64).contains(&place);
        if place == 0 && (dir.is_diverted || view.has_changes_below(&dir.path)) {
            let names =
                self.0.entry(dir.path.clone()).or_insert_with(|| vec![".".into(), "..".into()]);
            let known: HashSet<_> = names.iter().cloned().collect();
            names.extend(view.names(&dir.path).into_iter().filter(|name| !known.contains(name)));
        } else if !self.0.get(&dir.path).is_some_and(is_ours) {
            return Ok(Reply::Continue);
        }

        let (mut records, mut next) = (Vec::new(), place.max(FIRST_PLACE));
        for name in &self.0[&dir.path][(next - FIRST_PLACE) as usize..] {
            let path = if name == ".." {
                dir.path.parent().unwrap_or(&dir.path).into()
            } else {
                dir.path.join(name)
            };
            if let Some((_, status)) = view.at(&path) {
                let record = record(name, &status, next + 1);
                match () {
                    () if records.len() + record.len() <= size => records.extend(record),
                    () if records.is_empty() => return Err(Errno::EINVAL),
                    () => break,
                }
            }
            next += 1;
        }
        if !records.is_empty() {
            let mut advanced =
                File::open(request.proc(&format!("fd/{descriptor}"))).map_err(errno)?;
            advanced.seek(SeekFrom::Start(next)).map_err(errno)?;
            let flags = request.proc_field(&info, "flags:", 8).unwrap_or(0) as i32;
            request.replace(descriptor, &advanced.into(), flags & libc::O_CLOEXEC != 0)?;
            request.write(buffer, &records)?;
        }
        Ok(Reply::Return(records.len() as i64))
    }
}

/// A `linux_dirent64`.
fn record(name: &OsStr, status: &Metadata, next_place: u64) -> Vec<u8> {
    const HEADER: usize = 19;
    let length = (HEADER + name.len() + 1).next_multiple_of(8);
    // The `DT_` constants are the type bits of the mode.
    let kind = (status.mode() >> 12) as u8;
    let mut record = [
        &status.ino().to_ne_bytes()[..],
        &next_place.to_ne_bytes(),
        &(length as u16).to_ne_bytes(),
        &[kind],
        name.as_bytes(),
    ]
    .concat();
    record.resize(length, 0);
    record
}

//! A set of fixed size that only grows, for threads that may not take a lock.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// Items are numbered from 1, so that 0 can stand for none. All zeroes is an empty table.
#[repr(C)]
pub struct Table<T, const N: usize> {
    used: AtomicU32,
    /// Twice as many places as items, so a search always ends at an empty one.
    index: [[AtomicU32; 2]; N],
    items: [T; N],
}

impl<T, const N: usize> Table<T, N> {
    pub fn get(&self, id: u32) -> Option<&T> {
        self.items.get((id as usize).checked_sub(1)?)
    }

    /// Each item with its number.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (1..).zip(&self.items[..self.used()])
    }

    pub(super) fn used(&self) -> usize {
        (self.used.load(Relaxed) as usize).min(N)
    }

    /// The number of the item that `is_it`, or else the place in the index where it belongs.
    pub(super) fn find(&self, hash: u64, is_it: impl Fn(&T) -> bool) -> Result<u32, usize> {
        let mut place = (hash >> 32) as usize % (2 * N);
        loop {
            match self.index.as_flattened()[place].load(Acquire) {
                0 => return Err(place),
                id if self.get(id).is_some_and(&is_it) => return Ok(id),
                _ => place = (place + 1) % (2 * N),
            }
        }
    }

    /// Adds an item at or after the place that [`Self::find`] gave. Returns 0 if there is no room.
    /// Two threads may add equal items, which readers merge.
    pub(super) fn add(&self, mut place: usize, fill: impl FnOnce(&T)) -> u32 {
        let one_more = |used: u32| (used < N as u32).then_some(used + 1);
        let Ok(before) = self.used.fetch_update(Relaxed, Relaxed, one_more) else { return 0 };
        fill(&self.items[before as usize]);
        let index = self.index.as_flattened();
        while index[place].compare_exchange(0, before + 1, AcqRel, Relaxed).is_err() {
            place = (place + 1) % (2 * N);
        }
        before + 1
    }

    /// Gives an empty table the items of another, under the same numbers.
    pub(super) fn inherit(&self, other: &Self, copy: impl Fn(&T, &T)) {
        let used = other.used();
        self.items.iter().zip(&other.items[..used]).for_each(|(to, from)| copy(to, from));
        self.used.store(used as u32, Relaxed);
    }
}

/// Its high bits are the good ones.
pub(super) fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words.into_iter().fold(0, mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_colliding_items_and_refuses_one_too_many() {
        let table = Table::<AtomicU32, 3> {
            used: AtomicU32::new(0),
            index: Default::default(),
            items: Default::default(),
        };
        let intern = |value| {
            let found = table.find(5 << 32, |item| item.load(Relaxed) == value);
            found.unwrap_or_else(|place| table.add(place, |item| item.store(value, Relaxed)))
        };
        assert_eq!([7, 8, 7, 9, 10, 8].map(intern), [1, 2, 1, 3, 0, 2]);
    }
}

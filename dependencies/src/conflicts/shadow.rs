//! Shadow memory: for each byte of the program's, the last write and one read.
//!
//! A page starts with one cell for each 8 bytes, and gets one for each 4 at its first smaller
//! access. A cell tells the bytes of its word apart by masks, and splits into four only when
//! different tasks use them.

use rustc_hash::FxHashMap;

pub const PAGE_BYTES: u64 = 4096;
const WIDE_CELLS: usize = PAGE_BYTES as usize / 8;
const RECENT_PAGES: usize = 4096;
const HUGE_PAGE_BYTES: usize = 2 << 20;
pub const WHOLE: u32 = 0xf;

/// In a write's stamp: every access to the cell is of interest.
pub const CONTENDED: u32 = 1 << 30;
/// In a write's stamp: its tag is an index of four cells, one for each byte.
const SPLIT: u32 = 1 << 31;
pub const MAX_STAMP: u32 = CONTENDED - 1;

#[derive(Debug, Clone, Copy, Default)]
pub struct Side {
    /// Which task; 0 for none.
    pub stamp: u32,
    /// Which instruction, with the byte mask in the low four bits.
    pub tag: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Cell {
    pub write: Side,
    pub read: Side,
}

#[derive(Clone, Copy)]
struct Page {
    number: u64,
    first_cell: u32,
    /// 3 for cells of 8 bytes, 2 for cells of 4.
    shift: u32,
}

const NO_PAGE: Page = Page { number: u64::MAX, first_cell: 0, shift: 3 };

pub struct Shadow {
    recent: Box<[Page; RECENT_PAGES]>,
    pages: FxHashMap<u64, Page>,
    cells: Vec<Cell>,
    free_wide_pages: Vec<u32>,
    bytes: Vec<[Cell; 4]>,
    free_bytes: Vec<u32>,
}

impl Default for Shadow {
    fn default() -> Self {
        Self {
            recent: Box::new([NO_PAGE; RECENT_PAGES]),
            pages: FxHashMap::default(),
            cells: Vec::new(),
            free_wide_pages: Vec::new(),
            bytes: Vec::new(),
            free_bytes: Vec::new(),
        }
    }
}

/// Arrays that are a power of two apart must not share a slot.
fn recent_slot(page: u64) -> usize {
    (page.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_PAGES.ilog2())) as usize
}

impl Side {
    pub fn mask(self) -> u32 {
        self.tag & WHOLE
    }

    fn of_byte(self, byte: usize) -> Self {
        let stamp = if self.tag >> byte & 1 != 0 { self.stamp } else { self.stamp & CONTENDED };
        Self { stamp, tag: self.tag | WHOLE }
    }
}

impl Shadow {
    /// The cell of an aligned access that has only one, in a recently used page, and its mask.
    #[inline(always)]
    pub fn one_cell(&mut self, address: u64, size: u64) -> Option<(&mut Cell, u32)> {
        let number = address / PAGE_BYTES;
        let page = &self.recent[recent_slot(number)];
        if page.number != number {
            return None;
        }
        let (first, offset) = (page.first_cell as usize, (address % PAGE_BYTES) as usize);
        let (index, mask) = match (size, page.shift) {
            (8, 3) if offset % 8 == 0 => (first + offset / 8, WHOLE),
            (4, 2) if offset % 4 == 0 => (first + offset / 4, WHOLE),
            (1, 2) => (first + offset / 4, 1 << (offset % 4)),
            _ => return None,
        };
        Some((self.cells.get_mut(index)?, mask))
    }

    /// The cells of the page that holds `address`, and the logarithm of their size, if it was used recently.
    #[inline(always)]
    pub fn recent_page(&mut self, address: u64) -> Option<(&mut [Cell], u32)> {
        let page = self.recent[recent_slot(address / PAGE_BYTES)];
        let cells = self
            .cells
            .get_mut(page.first_cell as usize..)?
            .get_mut(..PAGE_BYTES as usize >> page.shift)?;
        (page.number == address / PAGE_BYTES).then_some((cells, page.shift))
    }

    /// Whether an access lies in one recently used page, and `holds` for each of its cells and masks.
    #[inline(always)]
    pub fn all_cells(
        &mut self,
        address: u64,
        size: u64,
        mut holds: impl FnMut(&mut Cell, u32) -> bool,
    ) -> bool {
        let (start, end) =
            ((address % PAGE_BYTES) as usize, (address % PAGE_BYTES + size) as usize);
        let Some((cells, shift)) = self.recent_page(address).filter(|_| end <= PAGE_BYTES as usize)
        else {
            return false;
        };
        if (start | end) & ((1 << shift) - 1) == 0 {
            return cells[start >> shift..end >> shift].iter_mut().all(|cell| holds(cell, WHOLE));
        }
        let (head, tail) = (WHOLE << (start % 4) & WHOLE, WHOLE >> (end.wrapping_neg() % 4));
        shift == 2
            && match &mut cells[start / 4..end.div_ceil(4)] {
                [first, middle @ .., last] => {
                    holds(first, head)
                        && middle.iter_mut().all(|cell| holds(cell, WHOLE))
                        && holds(last, tail)
                }
                only => only.iter_mut().all(|cell| holds(cell, head & tail)),
            }
    }

    /// Calls `visit` with each cell in a range, its address and the bytes of it that are covered.
    /// Where `visit` returns false, the cell is split and its bytes are visited one by one.
    /// Without `create`, pages that were never touched are skipped.
    pub fn visit(
        &mut self,
        address: u64,
        size: u64,
        create: bool,
        mut visit: impl FnMut(&mut Cell, u64, u32) -> bool,
    ) {
        let (mut at, end) = (address, address.saturating_add(size));
        while at < end {
            let stop = end.min((at | (PAGE_BYTES - 1)).saturating_add(1));
            if let Some(page) = self.page(at / PAGE_BYTES, (at | stop) % 8 != 0, create) {
                let granule = 1 << page.shift;
                while at < stop {
                    let start = at & !(granule - 1);
                    let next = stop.min(start + granule);
                    let mask = if page.shift == 3 {
                        WHOLE
                    } else {
                        ((1 << (next - at)) - 1) << (at - start)
                    };
                    let index =
                        page.first_cell as usize + ((at % PAGE_BYTES) >> page.shift) as usize;
                    let cell = &mut self.cells[index];
                    if cell.write.stamp & SPLIT != 0 || !visit(cell, at, mask) {
                        let bytes = self.split(index);
                        for byte in at - start..next - start {
                            visit(&mut bytes[byte as usize], start + byte, WHOLE);
                        }
                    }
                    at = next;
                }
            }
            at = stop;
        }
    }

    /// Makes a range as if it had never been touched.
    pub fn forget(&mut self, address: u64, size: u64) {
        let (mut at, end) = (address, address.saturating_add(size));
        while at < end {
            let stop = end.min((at | (PAGE_BYTES - 1)).saturating_add(1));
            if let Some(page) = self.page(at / PAGE_BYTES, (at | stop) % 8 != 0, false) {
                let first_word = at.next_multiple_of(4).min(stop);
                let words_end = (stop & !3).max(first_word);
                let first = page.first_cell as usize
                    + ((first_word - (at & !(PAGE_BYTES - 1))) >> page.shift) as usize;
                for cell in &mut self.cells
                    [first..first + ((words_end - first_word) >> page.shift) as usize]
                {
                    let old = std::mem::take(cell).write;
                    if old.stamp & SPLIT != 0 {
                        self.free_bytes.push(old.tag);
                    }
                }
                for edge in [at..first_word, words_end..stop] {
                    self.visit(edge.start, edge.end - edge.start, false, |cell, _, mask| {
                        for side in [&mut cell.write, &mut cell.read] {
                            side.tag &= !mask;
                            side.stamp = if side.mask() == 0 { 0 } else { side.stamp };
                        }
                        true
                    });
                }
            }
            at = stop;
        }
    }

    pub fn page_addresses(&self) -> Vec<u64> {
        self.pages.keys().map(|number| number * PAGE_BYTES).collect()
    }

    pub fn bytes_used(&self) -> usize {
        size_of_val(&self.cells[..]) + size_of_val(&self.bytes[..])
    }

    fn split(&mut self, index: usize) -> &mut [Cell; 4] {
        let cell = self.cells[index];
        if cell.write.stamp & SPLIT == 0 {
            let bytes = [0, 1, 2, 3].map(|byte| Cell {
                write: cell.write.of_byte(byte),
                read: cell.read.of_byte(byte),
            });
            let slot = self.free_bytes.pop().unwrap_or_else(|| {
                self.bytes.push(bytes);
                self.bytes.len() as u32 - 1
            });
            self.bytes[slot as usize] = bytes;
            self.cells[index].write = Side { stamp: SPLIT, tag: slot };
        }
        &mut self.bytes[self.cells[index].write.tag as usize]
    }

    #[inline]
    fn page(&mut self, number: u64, narrow: bool, create: bool) -> Option<Page> {
        let slot = recent_slot(number);
        let known = Some(self.recent[slot]).filter(|page| page.number == number);
        let page = match known.or_else(|| self.pages.get(&number).copied()) {
            Some(page) if page.shift == 2 || !narrow => page,
            None if !create => return None,
            old => self.new_page(number, narrow, old),
        };
        self.recent[slot] = page;
        Some(page)
    }

    #[cold]
    fn new_page(&mut self, number: u64, narrow: bool, wide: Option<Page>) -> Page {
        let reused = if narrow { None } else { self.free_wide_pages.pop() };
        let first_cell = reused.unwrap_or_else(|| self.grow(WIDE_CELLS << usize::from(narrow)));
        if let Some(wide) = wide {
            for index in 0..WIDE_CELLS {
                let cell = std::mem::take(&mut self.cells[wide.first_cell as usize + index]);
                self.cells[first_cell as usize + 2 * index..][..2].fill(cell);
            }
            self.free_wide_pages.push(wide.first_cell);
        }
        let page = Page { number, first_cell, shift: if narrow { 2 } else { 3 } };
        self.pages.insert(number, page);
        page
    }

    fn grow(&mut self, count: usize) -> u32 {
        let (first, capacity) = (self.cells.len(), self.cells.capacity());
        self.cells.reserve(count);
        let length = self.cells.capacity() * size_of::<Cell>();
        if self.cells.capacity() != capacity && length >= 2 * HUGE_PAGE_BYTES {
            let address = self.cells.as_ptr() as usize;
            let start = address & !(PAGE_BYTES as usize - 1);
            // SAFETY: the pages are the vector's, and this advice changes no contents. Faults on
            // small pages would take longer than the checks themselves.
            unsafe {
                libc::madvise(start as *mut _, address - start + length, libc::MADV_HUGEPAGE)
            };
        }
        self.cells.resize(first + count, Cell::default());
        first as u32
    }
}

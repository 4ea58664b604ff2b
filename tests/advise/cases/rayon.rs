//! Each function has one loop to advise on. The arguments are the numbers of the functions to run.

use std::collections::BTreeMap;
use std::rc::Rc;

const N: usize = 40;

/// Tasks sleep, so threads gain however busy the machine is.
fn work(i: usize) -> usize {
    std::thread::sleep(std::time::Duration::from_millis(2));
    (i * 37 + 11) % 23
}

fn elements() {
    let mut out = vec![0; N];
    for i in 1..N - 1 {
        // patched: par_iter_mut, for_each
        out[i] = work(i);
    }
    println!("{out:?}");
}

fn rows() {
    let width = 3;
    let mut grid = vec![0; N * width];
    for y in 0..N {
        // patched: par_chunks_mut
        let value = work(y);
        for x in 0..width {
            let at = y * width + x;
            grid[at] = value + x;
        }
    }
    println!("{grid:?}");
}

fn sum() {
    let mut total = 0.0;
    for i in 0..N {
        // patched: into_par_iter
        total += 1.0 / (work(i) + 1) as f64;
    }
    println!("{total}");
}

fn pushes() {
    let mut out = Vec::new();
    for i in 0..N {
        // patched: par_extend
        out.push(work(i));
    }
    println!("{out:?}");
}

fn scratch() {
    let mut out = vec![0; N];
    let mut window = Vec::new();
    for (i, cell) in out.iter_mut().enumerate() {
        // patched: for_each_init
        window.clear();
        window.extend([work(i), 7, i]);
        window.sort();
        *cell = window[1];
    }
    println!("{out:?}");
}

fn parse_all(words: &[String], out: &mut [usize]) -> Result<(), std::num::ParseIntError> {
    for (word, cell) in words.iter().zip(out.iter_mut()) {
        // patched: try_for_each
        *cell = work(word.parse()?);
    }
    Ok(())
}

fn fallible() {
    let words: Vec<_> = (0..N).map(|i| i.to_string()).collect();
    let mut out = [0; N];
    println!("{:?} {out:?}", parse_all(&words, &mut out));
}

fn chain() {
    let out: Vec<_> = (0..N).map(|i| work(i) + 1).filter(|value| value % 2 == 0).collect();
    // patched: collect
    println!("{out:?}");
}

fn first_best() {
    let (mut best, mut at, mut skipped) = (100, 0, 0);
    for i in 0..N {
        // patched: fold
        let value = work(i) / 4;
        if i % 7 == 0 {
            skipped += 1;
            continue;
        }
        if value < best {
            best = value;
            at = i;
        }
    }
    println!("{best} at {at}, {skipped}");
}

fn counts() {
    let mut seen = BTreeMap::new();
    let mut bins = [0u32; 4];
    for i in 0..N {
        // patched: fold
        let value = work(i);
        *seen.entry((value % 5).to_string()).or_insert(0) += 1;
        bins[value % 4] += 1;
    }
    println!("{seen:?} {bins:?}");
}

fn prints() {
    for i in 0..N {
        // patched: fold
        println!("{i}: {}", work(i));
    }
}

struct World {
    cells: Vec<usize>,
    next: Vec<usize>,
}

impl World {
    fn around(&self, i: usize) -> usize {
        work(self.cells[(i + 1) % N])
    }

    fn draw(&self, y: usize, row: &mut [usize]) {
        row.fill(self.around(y));
    }

    fn step(&mut self) {
        for i in 0..self.cells.len() {
            // patched: into_par_iter
            self.next[i] = self.around(i);
        }
    }
}

fn methods() {
    let mut world = World { cells: (0..N).collect(), next: vec![0; N] };
    world.step();
    println!("{:?}", world.next);
}

fn reading_method() {
    let world = World { cells: (0..N).collect(), next: Vec::new() };
    let mut grid = [0; 2 * N];
    for (y, row) in grid.chunks_mut(2).enumerate() {
        // patched: par_chunks_mut, for_each
        world.draw(y, row);
    }
    println!("{grid:?}");
}

fn own_field() {
    let mut bodies: Vec<(usize, usize)> = (0..N).map(|i| (i, 0)).collect();
    for i in 0..bodies.len() {
        // patched: par_iter_mut
        let mut pull = 0;
        for j in 0..bodies.len() {
            pull += bodies[j].0.abs_diff(bodies[i].0);
        }
        bodies[i].1 += work(pull);
    }
    println!("{bodies:?}");
}

fn named_rows() {
    let mut grid = [0; 2 * N];
    #[cfg(windows)]
    let rows = grid.rchunks_mut(2);
    #[cfg(not(windows))]
    let rows = grid.chunks_mut(2);
    rows.enumerate().for_each(|(y, row)| {
        // patched: par_chunks_mut
        row[1] = work(y);
    });
    println!("{grid:?}");
}

fn not_send() {
    let table = Rc::new(vec![3; N]);
    let mut out = vec![0; N];
    for i in 0..N {
        // patched: par_iter_mut
        out[i] = work(table[i] + i);
    }
    println!("{out:?}");
}

fn generator() {
    let (mut state, mut total) = (1, 0);
    for _ in 0..N {
        // turned-down: needs `state` from the one before
        state = work(state);
        total += state;
    }
    println!("{total}");
}

fn main() {
    let cases = [
        elements, rows, sum, pushes, scratch, fallible, chain, first_best, counts, prints, methods,
        reading_method, own_field, named_rows, not_send, generator,
    ];
    for word in std::env::args().skip(1) {
        cases[word.parse::<usize>().unwrap()]();
    }
}

#[inline(never)]
fn total(block: &[u32; 16]) -> u32 {
    std::hint::black_box(block).iter().sum()
}

fn main() {
    let mut grid = vec![0; 64];
    #[cfg(windows)]
    let rows = grid.rchunks_mut(4);
    #[cfg(not(windows))]
    let rows = grid.chunks_mut(4);
    rows.enumerate().for_each(|(y, row)| { //~ site: independent
        let mut block = [0; 16];
        block[y] = 1;
        row[0] = total(&block);
    });
    #[cfg(all(unix,
              not(feature = "absent")))]
    let mut level = 1u32;
    #[cfg(not(unix))]
    let mut level = 2u32;
    for cell in &mut grid { //~ site: serial
        level = level * 3 % 1001; //~ problem: raw level none
        *cell += level;
    }
    println!("{grid:?}");
}

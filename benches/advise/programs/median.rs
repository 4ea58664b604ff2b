//! A median filter, with one window that every pixel reuses.

fn filter(input: &[u8], output: &mut [u8], width: usize, height: usize) {
    let mut window = Vec::with_capacity(49); //-
    for y in 3..height - 3 { //-
    //+ output.par_chunks_mut(width).enumerate().take(height - 3).skip(3).for_each(|(y, row)| {
        //+ let mut window = Vec::with_capacity(49);
        for x in 3..width - 3 {
            window.clear();
            for dy in 0..7 {
                window.extend_from_slice(&input[(y + dy - 3) * width + x - 3..][..7]);
            }
            window.sort_unstable();
            output[y * width + x] = window[24]; //-
            //+ row[x] = window[24];
        }
    } //-
    //+ });
}

fn main() {
    let width: usize = std::env::args().nth(1).map_or(100, |arg| arg.parse().unwrap());
    let height = width * 3 / 4;
    let input: Vec<u8> = (0..width * height).map(|i| (i * i % 251) as u8).collect();
    let mut output = vec![0; input.len()];
    filter(&input, &mut output, width, height);
    println!("{}", output.iter().enumerate().map(|(i, &value)| i % 11 * value as usize).sum::<usize>());
}

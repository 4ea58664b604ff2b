use advisor_annotate::{lock, site, task};

fn sort(items: &mut [u32]) {
    if items.len() < 2 {
        return;
    }
    let (left, right) = items.split_at_mut(items.len() / 2);
    site!("halves", { //~ annotated: independent
        task!("left", sort(left));
        task!("right", sort(right));
    });
    items.sort();
}

fn main() {
    let mut items: Vec<u32> = (0..50).map(|i| i * 37 % 11).collect();
    sort(&mut items);
    let (mut table, mut total, mut level) = ([1u32; 4], 0, 0);
    site!("locked", for &item in &items { //~ annotated: independent
        let slot = item as usize % 4;
        lock!("bucket", key = slot, table[slot] = table[slot] * 3 % 7);
    });
    site!("explicit", { //~ annotated: fixable
        for item in &items {
            let doubled = item * 2;
            task!("one", total += doubled); //~ problem: raw total reduction
        }
    });
    site!("labelled", 'rows: for &item in &items { //~ annotated: serial
        if item == 0 {
            continue 'rows;
        }
        level = level / 2 + item; //~ problem: raw level none
    });
    println!("{table:?} {total} {level}");
}

use std::sync::atomic::{AtomicI64, Ordering};

pub static TICKETS: AtomicI64 = AtomicI64::new(0);

pub fn mix(v: i64) -> i64 {
    (v * 7 + 3) % 1013
}

pub fn ticket() -> i64 {
    TICKETS.fetch_add(1, Ordering::Relaxed) + 1
}

pub fn mix_and_ticket(v: i64) -> i64 {
    mix(v) + ticket()
}

pub fn mix_or_ticket(v: i64, flag: usize) -> i64 {
    if flag != 0 {
        return v + ticket();
    }
    mix(v)
}

pub fn ticket_if_large(v: i64) -> i64 {
    if v >= 1000 {
        return ticket();
    }
    0
}

pub fn store(place: &mut i64, v: i64) {
    *place = v;
}

pub fn checked(v: i64) -> i64 {
    if v < 0 {
        println!("negative: {v}");
        std::process::exit(3);
    }
    v
}

pub fn report_if_large(v: i64) {
    if v >= 1000 {
        println!("large: {v}");
    }
}

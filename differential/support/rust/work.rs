pub fn work(v: i64) -> i64 {
    v
}

pub fn work_real(v: f64) -> f64 {
    v
}

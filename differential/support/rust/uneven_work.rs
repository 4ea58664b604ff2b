use std::cell::Cell;

thread_local!(static STATE: Cell<u64> = const { Cell::new(0) });

/// Lets other threads run in the middle of some iterations.
fn pause_sometimes() {
    let increment = STATE.with(|state| state.as_ptr() as u64 | 1);
    STATE.set(STATE.get().wrapping_mul(6364136223846793005).wrapping_add(increment));
    if STATE.get() >> 61 == 0 {
        std::thread::sleep(std::time::Duration::from_nanos(1));
    }
}

pub fn work(v: i64) -> i64 {
    pause_sometimes();
    v
}

pub fn work_real(v: f64) -> f64 {
    pause_sometimes();
    v
}

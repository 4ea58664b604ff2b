use std::sync::Mutex;

fn sort(v: &mut [u32]) {
    if v.len() < 2 {
        return;
    }
    let p = v.len() / 2;
    v.select_nth_unstable(p);
    sort(&mut v[..p]); // fork
    sort(&mut v[p + 1..]);
}

fn logs(n: u32, log: &Mutex<Vec<u32>>) -> u32 {
    if n < 2 {
        return 1;
    }
    log.lock().unwrap().push(n);
    let a = logs(n - 1, log); // fork
    let b = logs(n - 2, log);
    a + b
}

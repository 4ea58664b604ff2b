use std::io::{self, BufRead, Write, Read};
use std::collections::*;
fn heavy(mut x: u64) -> u64 { for _ in 0..1000 { x = x * 31 % 1000003; } x }
fn hs(s: &str) -> u64 { let mut x = 0; for c in s.bytes() { x = heavy(x + c as u64); } x }
fn s_feedq(r: &mut impl BufRead) -> io::Result<()> {
    let mut line = String::new();
    while r.read_line(&mut line)? > 0 { // loop
        let v = hs(&line);
        println!("{}", v);
        line.clear();
    }
    Ok(())
}
fn s_feedq2(a: &[String], o: &mut Vec<u64>) -> Result<(), std::num::ParseIntError> {
    let mut s = 1u64;
    for x in a { // loop
        s = (s * 7 + x.parse::<u64>()?) / 2;
        let v = heavy(s);
        o.push(v);
    }
    Ok(())
}
fn s_stepbreak2(a: &[u64]) {
    let mut left = 100000u64;
    for x in a { // loop
        let v = heavy(*x + left);
        if left < *x { break; } else { left -= *x; }
        println!("{}", v);
    }
}
fn s_stepbreak3(a: &[u64]) {
    let mut left = 100000u64;
    for x in a { // loop
        let v = heavy(*x + left);
        println!("{}", v);
        if left < *x { break; } else { left -= *x; }
    }
}
fn s_width(a: &[u64]) {
    let mut w = 1usize;
    for x in a { // loop
        w = w / 2 + *x as usize;
        let v = heavy(*x);
        println!("{v:w$}");
    }
}
fn p_width(a: &[u64]) -> Vec<String> { let mut o = Vec::new(); let mut n = 0usize;
    for x in a { // loop
        n += 1;
        o.push(format!("{:n$}", heavy(*x)));
    }
    o
}
fn s_dialog() {
    for line in io::stdin().lines() { // loop
        let line = line.unwrap();
        if line == "quit" { break; }
        let v = hs(&line);
        println!("{}", v);
    }
}
fn s_sumq(a: &[String], t: &mut u64) -> Result<(), std::num::ParseIntError> {
    for x in a { // loop
        *t += heavy(x.parse::<u64>()?);
    }
    Ok(())
}
fn s_ownstep(a: &mut [u64]) {
    let mut off = 0;
    for i in 0..a.len() { // loop
        a[i] = heavy(a[i] + off);
        off = off * 3 % 7 + a[i] % 2;
    }
}
fn d_q(a: &[String], o: &mut Vec<u64>) -> Result<(), std::num::ParseIntError> {
    for x in a { // loop
        o.push(heavy(x.parse::<u64>()?));
    }
    Ok(())
}
fn s_workq(a: &[String]) -> Result<(), std::num::ParseIntError> {
    for x in a { // loop
        let v = heavy(x.parse::<u64>()?);
        println!("{}", v);
    }
    Ok(())
}
fn s_recv(rx: std::sync::mpsc::Receiver<u64>, tx: std::sync::mpsc::Sender<u64>) {
    while let Ok(x) = rx.recv() { // loop
        let v = heavy(x);
        tx.send(v).unwrap();
    }
}
fn pick(v: &mut Vec<u64>) -> &mut [u64] { &mut v[..] }
fn e_mutref2(a: &[u64], out: &mut Vec<u64>) -> bool {
    let o = pick(out);
    for i in 0..a.len() { // loop
        let v = heavy(a[i]);
        o[i] = v;
        if v == 7 { return false; }
    }
    true
}
struct S { buf: Vec<u64>, n: usize }
impl S {
    fn run(&mut self, o: &mut [u64]) -> usize {
        for i in 0..o.len() { // loop
            self.buf.clear();
            for k in 0..i { self.buf.push(heavy(k as u64)); }
            o[i] = self.buf.iter().sum();
        }
        self.buf.len()
    }
}
#[derive(Debug, Clone)]
struct P { row: Vec<u64> }
impl P {
    fn run(&mut self, o: &mut [u64]) {
        for i in 0..o.len() { // loop
            self.row.clear();
            for k in 0..i { self.row.push(heavy(k as u64)); }
            o[i] = self.row.iter().sum();
        }
        println!("{:?}", self);
    }
}

//! Derives a key: `pbkdf2 BYTES ROUNDS`.

mod common;

fn main() {
    let mut key = vec![0; common::argument(1)];
    pbkdf2::pbkdf2_hmac::<sha2::Sha256>(b"password", b"salt", common::argument(2) as u32, &mut key);
    println!("{:016x}", common::checksum(key));
}

//! Derives a key from a password: `argon2 KIBIBYTES PASSES LANES`.

mod common;

use argon2::{Algorithm, Argon2, Params, Version};

fn main() -> Result<(), argon2::Error> {
    let [memory, passes, lanes] = [1, 2, 3].map(|position| common::argument(position) as u32);
    let hasher =
        Argon2::new(Algorithm::Argon2id, Version::V0x13, Params::new(memory, passes, lanes, None)?);
    let mut key = [0; 32];
    hasher.hash_password_into(b"correct horse", b"a pinch of salt", &mut key)?;
    println!("{:016x}", common::checksum(key));
    Ok(())
}

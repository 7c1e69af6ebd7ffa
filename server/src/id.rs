//! Ids, which are all lower-case hexadecimal.

use sha2::{Digest, Sha256};

pub fn random() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}

pub fn hash(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// Whether `text` could be an id. Nothing else reaches the database or names a blob.
pub fn is_valid(text: &str) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    matches!(text.len(), 32 | 64) && text.bytes().all(is_digit)
}

/// The address of a bundle's page.
pub fn page(base_url: &str, bundle: &str) -> String {
    format!("{base_url}/b/{bundle}")
}

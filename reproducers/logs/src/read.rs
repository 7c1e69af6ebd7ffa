//! Tells the forms of a log apart.

use crate::{Log, LogError, MAX_BYTES, frame, other, reports, transport};

/// Reads a log, or lit's JSON or xunit report.
pub fn read(bytes: &[u8]) -> Result<Log, LogError> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(LogError::TooLarge);
    }
    let packings: [(&[u8], _); 4] = [
        (b"\x1f\x8b", "gzip"),
        (b"PK\x03\x04", "zip"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (b"\xfd7zXZ", "xz"),
    ];
    if let Some((_, format)) = packings.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(LogError::Compressed { format });
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.trim().is_empty() {
        return Err(LogError::Empty);
    }
    if text.bytes().take(64).filter(|byte| *byte == 0).count() * 3 > text.len().min(64) {
        return Err(LogError::Utf16);
    }
    let text = transport::decode_mail(&text).map_or(text, Into::into);
    reports::read(&text).unwrap_or_else(|| {
        let mut log = frame::read(&text)?;
        log.others = other::build_errors(&text);
        if log == Log::default() {
            log.others.extend(other::any_sign(&text));
        }
        Ok(log)
    })
}

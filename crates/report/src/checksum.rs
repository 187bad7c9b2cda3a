//! Telling files apart by their contents.

use flate2::CrcReader;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// The length of a file, and a sum of its contents.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    /// The length.
    pub bytes: u64,
    crc32: u32,
}

impl Checksum {
    /// Of all that a reader gives.
    pub fn of(content: impl Read) -> io::Result<Self> {
        let mut reader = CrcReader::new(BufReader::with_capacity(1 << 18, content));
        let bytes = io::copy(&mut reader, &mut io::sink())?;
        Ok(Self { bytes, crc32: reader.crc().sum() })
    }

    /// Of a file.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        Self::of(File::open(path)?)
    }
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:x}-{:08x}", self.bytes, self.crc32)
    }
}

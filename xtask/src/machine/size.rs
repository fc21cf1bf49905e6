//! Sizes, as people write them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

/// A machine's memory: whole mebibytes, and enough for a kernel to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemorySize {
    mebibytes: u64,
}

impl MemorySize {
    const LEAST: Self = Self::from_mebibytes(16);

    pub const fn from_mebibytes(mebibytes: u64) -> Self {
        Self { mebibytes }
    }

    pub fn bytes(self) -> u64 {
        self.mebibytes << 20
    }
}

pub fn parse_bytes(text: &str) -> Result<u64> {
    const FORM: &str = "a size is a whole number and a unit, such as 256M or 2G";
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        _ if digits.is_empty() => bail!(FORM),
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        "T" | "TB" | "TIB" => 40,
        _ => bail!(FORM),
    };
    let bytes = digits.parse::<i64>().ok().and_then(|count| count.checked_mul(1 << shift));
    Ok(bytes.context("no machine has that much")? as u64)
}

impl FromStr for MemorySize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let size = Self::from_mebibytes(parse_bytes(text)? >> 20);
        let has_unit = !text.ends_with(|c: char| c.is_ascii_digit());
        let hint = if has_unit { "256M suits most programs" } else { "a number without a unit counts bytes" };
        ensure!(size.mebibytes >= Self::LEAST.mebibytes, "too little memory: the least is {}, and {hint}", Self::LEAST);
        Ok(size)
    }
}

/// In the form that QEMU and HotSpot also read.
impl fmt::Display for MemorySize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}M", self.mebibytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units_and_refuses_the_rest() {
        for (text, mebibytes) in [("16M", 16), ("2g", 2048), ("256MiB", 256), ("65536k", 64), ("33554432", 32)] {
            assert_eq!(text.parse::<MemorySize>().unwrap(), MemorySize::from_mebibytes(mebibytes));
        }
        for text in ["", "M", "15M", "256", "1.5G", "-1G", "12Q", "99999999999T", "999999999999999999999", "６４M"] {
            assert!(text.parse::<MemorySize>().is_err(), "{text}");
        }
    }
}

//! The names of a kernel's functions. The host puts them among the program's files, so they take no memory until a
//! report or a profile needs them.
//!
//! The table is a count, three words for each function (its start, its size and the end of its name), and the names.
//! Words have 32 bits and are little-endian.

pub const PATH: &str = "/var/ibrik/symbols";

type Word = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    pub start: u32,
    pub size: u32,
    pub name: &'a str,
}

/// Hands the table to `write`, piece by piece. The functions are sorted by their starts.
pub fn encode(functions: &[Function], mut write: impl FnMut(&[u8])) {
    write(&(functions.len() as u32).to_le_bytes());
    let mut name_end = 0;
    for function in functions {
        name_end += function.name.len() as u32;
        write([function.start, function.size, name_end].map(u32::to_le_bytes).as_flattened());
    }
    functions.iter().for_each(|function| write(function.name.as_bytes()));
}

/// A table that is read in place. A damaged one only gives fewer or wrong names.
#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    rows: &'a [[Word; 3]],
    names: &'a [u8],
}

impl<'a> Symbols<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (&count, rest) = bytes.split_first_chunk()?;
        let (rows, names) = rest.split_at_checked(u32::from_le_bytes(count) as usize * size_of::<[Word; 3]>())?;
        Some(Self { rows: rows.as_chunks().0.as_chunks().0, names })
    }

    fn function(&self, row: usize) -> Option<Function<'a>> {
        let [start, size, name_end] = self.rows[row].map(u32::from_le_bytes);
        let name_start = row.checked_sub(1).map_or(0, |before| u32::from_le_bytes(self.rows[before][2]));
        let name = str::from_utf8(self.names.get(name_start as usize..name_end as usize)?).ok()?;
        Some(Function { start, size, name })
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        (0..self.rows.len()).filter_map(|row| self.function(row))
    }

    pub fn containing(&self, address: usize) -> Option<Function<'a>> {
        let address = u32::try_from(address).ok()?;
        let row = self.rows.partition_point(|row| u32::from_le_bytes(row[0]) <= address).checked_sub(1)?;
        self.function(row).filter(|function| address.wrapping_sub(function.start) < function.size)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    use super::*;

    #[test]
    fn finds_each_function_and_survives_damage() {
        let functions = [Function { start: 16, size: 8, name: "first" }, Function { start: 32, size: 1, name: "é" }];
        let mut table = Vec::new();
        encode(&functions, |bytes| table.extend_from_slice(bytes));
        let symbols = Symbols::parse(&table).unwrap();
        assert_eq!(Vec::from_iter(symbols.functions()), functions);
        let names = [15, 16, 23, 24, 32, 33, 1 << 32 | 16].map(|address| symbols.containing(address).map(|it| it.name));
        assert_eq!(names, [None, Some("first"), Some("first"), None, Some("é"), None, None]);
        for bit in 0..table.len() * 8 {
            let mut damaged = table.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(Symbols::parse(&damaged).is_none_or(|symbols| symbols.functions().count() <= 3));
            assert!(Symbols::parse(&damaged).is_none_or(|symbols| symbols.containing(1 << 32).is_none()));
        }
    }
}

//! Machine code as text, with each access and each barrier marked.
//!
//! A mark travels through Cranelift as the source location of its instructions, so marked code is the same code.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use cranelift_codegen::CompiledCode;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::SourceLoc;

use super::Target;
use super::emitter::Emitter;

/// The locations below it are the numbers of call sites.
pub const FIRST_MARK: u32 = 1 << 30;

/// What [`Architecture::disassemble`](super::architecture::Architecture) makes of the bytes at an offset.
pub struct Decoded {
    pub length: usize,
    pub text: String,
    /// From the start of the instruction to where its relative addresses are counted from.
    pub origin: usize,
}

impl Emitter<'_> {
    /// Runs `emit`, and if a listing is wanted, marks what it writes.
    pub fn marked<T>(&mut self, describe: impl FnOnce(&str) -> String, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.begin_mark(describe);
        let result = emit(self);
        self.end_mark(outer);
        result
    }

    /// `describe` is given the mark that holds so far, which this gives for [`Emitter::end_mark`].
    pub fn begin_mark(&mut self, describe: impl FnOnce(&str) -> String) -> Option<u32> {
        let (outer, marks) = (self.mark, self.marks.as_mut()?);
        marks.push(describe(outer.map_or("", |outer| &marks[outer as usize])));
        let inner = marks.len() as u32 - 1;
        self.end_mark(Some(inner));
        outer
    }

    pub fn end_mark(&mut self, outer: Option<u32>) {
        if self.marks.is_some() {
            // Locations are kept relative to the first, and the one just below that would be taken for none.
            self.func.params.ensure_base_srcloc(SourceLoc::new(0));
            self.set_srcloc(outer.map(|mark| SourceLoc::new(FIRST_MARK + mark)).unwrap_or_default());
            self.mark = outer;
        }
    }
}

/// A line for each instruction: its offset, its text and its mark.
pub fn listing(code: &CompiledCode, marks: &[String], target: &Target) -> String {
    let (bytes, mut text, mut offset) = (code.code_buffer(), String::new(), 0);
    // Decoding starts anew at each range, so that a table in the code garbles nothing after it.
    let mut stretches = Vec::new();
    for range in code.buffer.get_srclocs_sorted() {
        let mark = match range.loc.bits().checked_sub(FIRST_MARK) {
            _ if range.loc.is_default() => "",
            Some(mark) => &marks[mark as usize],
            None => "safepoint",
        };
        stretches.extend([(range.start as usize, ""), (range.end as usize, mark)]);
    }
    for (end, mark) in stretches.into_iter().chain([(bytes.len(), "")]) {
        while offset < end {
            let (length, instruction) = match (target.architecture.disassemble)(&bytes[offset..end]) {
                Some(decoded) => (decoded.length, with_absolute_target(decoded.text, offset + decoded.origin)),
                None => (end - offset, format!("data {:02x?}", &bytes[offset..end])),
            };
            let separator = if mark.is_empty() { "" } else { "; " };
            text += format!("  {offset:04x}  {instruction:<44}{separator}{mark}").trim_end();
            text.push('\n');
            offset += length;
        }
    }
    text
}

/// Turns a final `$+0x10` or `$-0x10` into the offset that it leads to.
fn with_absolute_target(text: String, origin: usize) -> String {
    let absolute = text.rsplit_once('$').and_then(|(instruction, relative)| {
        let distance = isize::from_str_radix(&relative.replacen("0x", "", 1), 16).ok()?;
        Some(format!("{instruction}{:04x}", origin.checked_add_signed(distance)?))
    });
    absolute.unwrap_or(text)
}

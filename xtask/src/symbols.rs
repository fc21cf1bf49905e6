//! The names of a kernel's functions: for its own reports and profiles, and for debugging an image, whose kernel has none.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use elf::ElfBytes;
use elf::abi::{SHF_EXECINSTR, STT_FUNC};
use elf::endian::LittleEndian;
use ibrik_protocol::symbols::{self, Function, Symbols};
use ibrik_volume::{Builder, Volume};
use object::write::{Object, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};

use crate::folders::{self, Key};
use crate::image::Image;

/// Puts the kernel's table among the program's files.
pub fn add_to(program: &mut Builder, kernel: &Path) -> Result<()> {
    Ok(program.add_bytes(symbols::PATH, fs::read(table_file(kernel)?)?)?)
}

fn table_file(kernel: &Path) -> Result<PathBuf> {
    let (mut key, name) = (Key::default(), kernel.file_name().unwrap_or_default().to_string_lossy());
    key.add_identity(kernel)?;
    let (folder, prefix) = (folders::built("symbols")?, format!("{name}@"));
    let table = folders::cached(folder.join(format!("{prefix}{}", key.name())), |partial| {
        forget_old(&folder, &prefix)?;
        Ok(fs::write(partial, table_of(&fs::read(kernel)?)?)?)
    });
    table.with_context(|| format!("cannot read the symbols of {}", kernel.display()))
}

/// Only the tables of earlier builds of a kernel are there yet.
fn forget_old(folder: &Path, prefix: &str) -> Result<()> {
    let is_old = |path: &PathBuf| {
        path.extension().is_none_or(|extension| extension == "elf")
            && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    };
    // Another command may be doing the same.
    folders::entries(folder).map(|paths| paths.into_iter().filter(is_old).for_each(|path| _ = fs::remove_file(path)))
}

/// They would be over half of the table. The brackets of `<Type as Trait>` and `<impl Type>` stay.
fn without_type_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0);
    for (position, letter) in name.char_indices() {
        let follows_path = || short.ends_with(|last: char| last.is_alphanumeric() || "_:}".contains(last));
        match letter {
            '<' if depth > 0 => depth += 1,
            '<' if follows_path() && !name[position..].starts_with("<impl ") => {
                short.truncate(short.trim_end_matches(':').len());
                depth = 1;
            }
            '>' if depth > 0 && !name[..position].ends_with('-') => depth -= 1,
            _ if depth == 0 => short.push(letter),
            _ => (),
        }
    }
    short
}

fn table_of(executable: &[u8]) -> Result<Vec<u8>> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(executable).map_err(anyhow::Error::msg)?;
    let is_code = |section: u16| {
        let section = file.section_headers().and_then(|sections| sections.get(section.into()).ok());
        section.is_some_and(|section| section.sh_flags & u64::from(SHF_EXECINSTR) != 0)
    };
    let mut found = Vec::new();
    if let Some((all, names)) = file.symbol_table().map_err(anyhow::Error::msg)? {
        for symbol in all.iter().filter(|symbol| is_code(symbol.st_shndx)) {
            let name = names.get(symbol.st_name as usize).map_err(anyhow::Error::msg)?;
            // Arm's tools mark code and data with names that start with a dollar.
            if let (Ok(start), false) = (u32::try_from(symbol.st_value), name.is_empty() || name.starts_with('$')) {
                let size = (symbol.st_symtype() == STT_FUNC && symbol.st_size > 0).then_some(symbol.st_size as u32);
                found.push((start, size, without_type_arguments(&format!("{:#}", rustc_demangle::demangle(name)))));
            }
        }
    }
    found.sort_by_key(|&(start, size, _)| (start, size.is_none()));
    found.dedup_by_key(|function| function.0);
    // A label in assembly has no size, and reaches to the next.
    let ends = found.iter().skip(1).map(|next| Some(next.0)).chain([None]);
    let functions = found.iter().zip(ends).map(|(&(start, size, ref name), end)| Function {
        start,
        size: size.or(end.map(|end| end - start)).unwrap_or(0),
        name,
    });
    let mut table = Vec::new();
    symbols::encode(&Vec::from_iter(functions), |bytes| table.extend_from_slice(bytes));
    Ok(table)
}

/// The command that tells `gdb` a kernel's names without their hashes, as a person would type them.
pub fn debugger_command(kernel: &Path) -> Result<String> {
    let table = table_file(kernel)?;
    let write = |partial: &Path| write_names(Symbols::parse(&fs::read(&table)?), &fs::read(kernel)?, partial);
    let names = folders::cached(table.with_added_extension("elf"), write)?;
    Ok(format!("with confirm off -- add-symbol-file {:?} -o 0", folders::text(&names)?))
}

/// Writes the names in an image to a file that a debugger takes in place of the kernel.
pub fn write_for_debugger(image: &Image, path: &Path) -> Result<()> {
    let volumes = image.manifest.volumes();
    let program = image.read(*volumes.get(1).or(volumes.first()).context("the image has no files")?)?;
    let table = Volume::parse(&program)?.find(symbols::PATH.as_bytes())?.and_then(|file| Symbols::parse(file.data));
    write_names(table, &image.read(image.manifest.kernel)?, path)
}

/// Writes an ELF file with nothing but names, for the architecture of an executable.
fn write_names(table: Option<Symbols>, executable: &[u8], path: &Path) -> Result<()> {
    let machine = ElfBytes::<LittleEndian>::minimal_parse(executable).map_err(anyhow::Error::msg)?.ehdr.e_machine;
    let architecture = if machine == elf::abi::EM_AARCH64 { Architecture::Aarch64 } else { Architecture::X86_64 };
    // The section starts at zero, so that offsets in it are addresses.
    let mut file = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    let (section, mut end) = (file.add_section(Vec::new(), b".text".into(), SectionKind::UninitializedData), 0);
    let flags = elf::abi::SHF_ALLOC | SHF_EXECINSTR;
    file.section_mut(section).flags = object::SectionFlags::Elf { sh_flags: flags.into() };
    for Function { start, size, name } in table.iter().flat_map(Symbols::functions) {
        let (name, value, size) = (name.into(), u64::from(start), u64::from(size));
        let (kind, scope, section) = (SymbolKind::Text, SymbolScope::Dynamic, SymbolSection::Section(section));
        file.add_symbol(Symbol { name, value, size, kind, scope, weak: false, section, flags: SymbolFlags::None });
        end = end.max(value + size);
    }
    file.append_section_bss(section, end, 1);
    Ok(fs::write(path, file.write()?)?)
}

#[cfg(test)]
mod tests {
    use super::without_type_arguments;

    #[test]
    fn names_lose_only_their_type_arguments() {
        for (name, short) in [
            (
                "<a::Map<u8, Vec<u8>> as b::Get<u8>>::get::<fn() -> u8>::{closure#0}",
                "<a::Map as b::Get>::get::{closure#0}",
            ),
            ("a::<impl b::Env<F>>::run", "a::<impl b::Env>::run"),
            ("ibrik_enter", "ibrik_enter"),
        ] {
            assert_eq!(without_type_arguments(name), short);
        }
    }
}

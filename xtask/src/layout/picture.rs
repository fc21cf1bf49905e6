//! Draws a class: a map of its bytes under each policy, side by side, and a table of its fields under the chosen one.

use std::fmt::{self, Formatter};
use std::iter;

use super::plan::{Content, Field, Plan, simple_name};

const ROW_BYTES: u32 = 8;
/// Characters to a byte: room for a letter between brackets.
const BYTE_WIDTH: usize = 3;
const COLUMN_WIDTH: usize = ROW_BYTES as usize * BYTE_WIDTH;

pub const LEGEND: &str = "[own field]  (inherited field)  {inside a flattened value}  · unused byte\n";

pub struct Picture<'a> {
    /// The class under each policy, with the policy's title.
    pub columns: &'a [(&'a str, &'a Plan)],
    /// The column that the options select.
    pub chosen: usize,
    pub has_colour: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Header,
    Inherited,
    Own,
    Flattened,
    Unused,
}

/// Some bytes of an object. A flattened value is a part, and is followed by the parts inside it.
struct Part {
    offset: u32,
    size: u32,
    role: Role,
    /// How many flattened values enclose it.
    depth: usize,
    /// Its name in the map, unless other parts fill it.
    path: Option<String>,
    name: String,
    type_name: String,
    note: String,
}

impl Part {
    fn nameless(offset: u32, size: u32, role: Role, depth: usize, name: &str) -> Self {
        let (path, name) = (Some(name.to_owned()), format!("({name})"));
        Self { offset, size, role, depth, path, name, type_name: String::new(), note: String::new() }
    }
}

/// All the parts of an instance, by offset.
fn parts(plan: &Plan) -> Vec<Part> {
    let mut parts = vec![Part::nameless(0, plan.header_size, Role::Header, 0, "header")];
    add_fields(&mut parts, plan, plan.header_size, plan.layout.size, 0, "");
    parts
}

/// Adds the fields of `plan`, and the gaps that they leave between `start` and `end`.
fn add_fields(parts: &mut Vec<Part>, plan: &Plan, start: u32, end: u32, depth: usize, prefix: &str) {
    let ancestors = iter::successors(Some(plan), |plan| plan.superclass.as_deref());
    let mut fields: Vec<(&Plan, &Field)> = ancestors.flat_map(|owner| iter::repeat(owner).zip(&owner.fields)).collect();
    fields.sort_by_key(|(_, field)| field.offset);
    let gap =
        |from: u32, to: u32, name| (from < to).then(|| Part::nameless(from, to - from, Role::Unused, depth, name));
    let mut next = start;
    for (owner, field) in fields {
        let (offset, path) = (start + field.offset - plan.header_size, format!("{prefix}{}", field.name));
        parts.extend(gap(next, offset, "hole"));
        next = offset + field.size;
        let is_inherited = owner.name != plan.name;
        let storage = match field.content {
            Content::Flat(_) => Some("flat"),
            Content::NullFreeReference => Some("null-free reference"),
            Content::Primitive | Content::Reference => None,
        };
        let origin = is_inherited.then(|| format!("from {}", simple_name(&owner.name)));
        let role = match () {
            () if depth > 0 || field.value().is_some() => Role::Flattened,
            () if is_inherited => Role::Inherited,
            () => Role::Own,
        };
        let inner = field.value().filter(|value| !value.fields.is_empty());
        parts.push(Part {
            offset,
            size: field.size,
            role,
            depth,
            path: inner.is_none().then(|| path.clone()),
            name: field.name.clone(),
            type_name: field.type_name.clone(),
            note: storage.into_iter().chain(origin.as_deref()).collect::<Vec<_>>().join("; "),
        });
        if let Some(value) = inner {
            add_fields(parts, value, offset, next, depth + 1, &format!("{path}."));
        }
    }
    parts.extend(gap(next, end, "padding"));
}

/// As much of a path as fits in `width`. The innermost name says the most, so the outer ones go first.
fn shorten(mut path: &str, width: usize) -> String {
    while let Some((_, rest)) = path.split_once('.').filter(|_| path.chars().count() > width) {
        path = rest;
    }
    format!("{path:<width$.width$}")
}

fn bytes(count: u32) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

impl Picture<'_> {
    fn paint(&self, role: Role, text: &str) -> String {
        let style = match role {
            Role::Header => "35",
            Role::Inherited => "34",
            Role::Own => "32",
            Role::Flattened => "33",
            Role::Unused => "2",
        };
        if self.has_colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }

    /// One column of the map: each row's text, and whether anything lies in it.
    fn rows(&self, plan: &Plan) -> Vec<(String, bool)> {
        let mut rows = vec![(String::new(), false); (plan.layout.size / ROW_BYTES) as usize];
        for part in parts(plan) {
            let Some(path) = &part.path else { continue };
            if part.role == Role::Unused {
                let dot = self.paint(part.role, " · ");
                (part.offset..part.offset + part.size).for_each(|byte| rows[(byte / ROW_BYTES) as usize].0 += &dot);
                continue;
            }
            // Alignment keeps every such part within one row.
            let (text, is_used) = &mut rows[(part.offset / ROW_BYTES) as usize];
            let label = shorten(path, part.size as usize * BYTE_WIDTH - 2);
            let (open, close) = match part.role {
                Role::Flattened => ('{', '}'),
                Role::Inherited => ('(', ')'),
                _ => ('[', ']'),
            };
            *text += &self.paint(part.role, &format!("{open}{label}{close}"));
            *is_used = true;
        }
        rows
    }

    fn map(&self, out: &mut Formatter) -> fmt::Result {
        let mut line = |margin: &str, cells: &mut dyn Iterator<Item = String>| {
            let cells: Vec<String> = cells.map(|cell| format!("{cell:<COLUMN_WIDTH$}")).collect();
            writeln!(out, "{}", format!("{margin:>4} {}", cells.join(" ")).trim_end())
        };
        line("", &mut self.columns.iter().map(|(title, _)| (*title).to_owned()))?;
        let columns: Vec<_> = self.columns.iter().map(|(_, plan)| self.rows(plan)).collect();
        let is_blank = |row: usize| columns.iter().all(|rows| !rows.get(row).is_some_and(|&(_, is_used)| is_used));
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            let mut cells = columns.iter().map(|rows| rows.get(row).map_or(String::new(), |(text, _)| text.clone()));
            // The header's row is never blank, so there are rows to look back at.
            if !is_blank(row) || !is_blank(row - 1) {
                line(&(row as u32 * ROW_BYTES).to_string(), &mut cells)?;
            } else if !is_blank(row - 2) {
                line("⋮", &mut iter::empty())?;
            }
        }
        let total = |plan: &Plan| {
            let unused: u32 = parts(plan).iter().filter(|part| part.role == Role::Unused).map(|part| part.size).sum();
            format!("{}, {unused} unused", bytes(plan.layout.size))
        };
        line("", &mut self.columns.iter().map(|(_, plan)| total(plan)))?;
        let flat_sizes =
            self.columns.iter().filter_map(|(_, plan)| Some(format!("{} flat", bytes(plan.flat.as_ref()?.size))));
        let flat_sizes: Vec<_> = flat_sizes.collect();
        if flat_sizes.is_empty() { Ok(()) } else { line("", &mut flat_sizes.into_iter()) }
    }

    fn table(&self, out: &mut Formatter, plan: &Plan) -> fmt::Result {
        let parts = parts(plan);
        let names: Vec<String> = parts.iter().map(|part| "│ ".repeat(part.depth) + &part.name).collect();
        let name_width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let type_width = parts.iter().map(|part| part.type_name.chars().count()).max().unwrap_or(0);
        writeln!(out, "     offset  size  {:name_width$}  type", "field")?;
        for (Part { offset, size, role, type_name, note, .. }, name) in parts.iter().zip(names) {
            let text = format!("{name:name_width$}  {type_name:type_width$}  {note}");
            writeln!(out, "{offset:>11}{size:>6}  {}", self.paint(*role, text.trim_end()))?;
        }
        Ok(())
    }
}

impl fmt::Display for Picture<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (title, plan) = self.columns[self.chosen];
        let parent = plan.superclass.as_ref().filter(|parent| parent.superclass.is_some() && plan.flat.is_none());
        let kind = match (parent, &plan.flat) {
            (Some(parent), _) => format!(" extends {}", parent.name),
            (None, Some(_)) => ", a value type".to_owned(),
            (None, None) => String::new(),
        };
        let flat = plan.flat.as_ref().map_or(String::new(), |flat| format!(" as an object, {} flat", bytes(flat.size)));
        let policy = if self.chosen == 0 { String::new() } else { format!(" with -XX:{title}") };
        writeln!(out, "{}{kind}: {}{flat}{policy}\n", plan.name, bytes(plan.layout.size))?;
        self.table(out, plan)?;
        writeln!(out)?;
        self.map(out)
    }
}

//! Lays a class out, with its ancestors and the values that it holds, as the runtime does when it loads them.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use ibrik_classfile::{AccessFlags, Attributes, BasicType, ClassFile, FieldType, Member, injected, values};
use ibrik_layout::{Contention, Flat, InstanceLayout, LARGEST_FLAT_FIELD, Parameters, Storage};

use super::classes::Classes;
use crate::class_path::text;

/// Laying out recurses.
const DEPTH_LIMIT: usize = 200;

/// One class under one policy.
pub struct Plan {
    /// As `Class.getName` gives it.
    pub name: String,
    pub superclass: Option<Rc<Plan>>,
    /// Its own instance fields.
    pub fields: Vec<Field>,
    pub header_size: u32,
    pub layout: InstanceLayout,
    /// What a value type takes inside a container.
    pub flat: Option<Flat>,
}

pub struct Field {
    pub name: String,
    pub type_name: String,
    pub offset: u32,
    pub size: u32,
    pub content: Content,
}

pub enum Content {
    Primitive,
    Reference,
    /// A flattenable field that is volatile, or whose value is too large to store inline.
    NullFreeReference,
    Flat(Rc<Plan>),
}

pub struct Planner<'a> {
    classes: &'a Classes<'a>,
    parameters: Parameters,
    /// Whether `@Contended` counts only in the JDK.
    restricts_contention: bool,
    plans: HashMap<String, Rc<Plan>>,
    /// The classes that wait for the current one, outermost first.
    waiting: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn new(classes: &'a Classes<'a>, parameters: Parameters, restricts_contention: bool) -> Self {
        Self { classes, parameters, restricts_contention, plans: HashMap::new(), waiting: Vec::new() }
    }

    /// Lays out the class of an internal name.
    pub fn plan(&mut self, internal_name: &str) -> Result<Rc<Plan>> {
        let name = internal_name.replace('/', ".");
        if let Some(plan) = self.plans.get(&name) {
            return Ok(plan.clone());
        }
        if let Some(start) = self.waiting.iter().position(|waiting| *waiting == name) {
            let circle = self.waiting[start..].join(" -> ");
            bail!("{name} contains itself ({circle} -> {name}); make one of these flattenable fields a plain one");
        }
        ensure!(self.waiting.len() < DEPTH_LIMIT, "{name} is nested or inherited over {DEPTH_LIMIT} levels deep");
        let found = self.classes.find(internal_name)?.with_context(|| {
            let user = self.waiting.last().map_or(String::new(), |user| format!(", which {user} needs,"));
            format!("the class {name}{user} is not on the class path; add its folder or jar to -cp")
        })?;
        let class =
            ClassFile::parse(&found.bytes).and_then(|class| ibrik_classfile::check_format(&class).map(|()| class));
        let class = class.with_context(|| format!("{name} cannot be loaded"))?;
        let declared = text(class.name()?).replace('/', ".");
        ensure!(
            declared == name,
            "the file of {name} holds {declared}; put the root of its packages on the class path"
        );
        ensure!(
            !class.access_flags.contains(AccessFlags::INTERFACE) || !self.waiting.is_empty(),
            "{name} is an interface, and has no instances"
        );

        self.waiting.push(name.clone());
        let plan = self.lay_out(name.clone(), &class, found.is_in_jdk);
        self.waiting.pop();
        Ok(self.plans.entry(name).insert_entry(Rc::new(plan?)).get().clone())
    }

    fn lay_out(&mut self, name: String, class: &ClassFile, is_in_jdk: bool) -> Result<Plan> {
        let superclass = class.super_name()?.map(|parent| self.plan(&text(parent))).transpose()?;
        let honours_contention = (is_in_jdk || !self.restricts_contention) && !values::is_value_class(class);
        let contention = |attributes| if honours_contention { contention(class, attributes) } else { Contention::None };
        let (statics, members): (Vec<_>, Vec<_>) =
            class.fields().partition(|field| field.access_flags().contains(AccessFlags::STATIC));
        let mut fields =
            members.iter().map(|&member| self.describe(&name, class, member)).collect::<Result<Vec<_>>>()?;
        for &(name, basic_type) in injected::fields(class.name()?).iter().filter(|_| is_in_jdk) {
            fields.push(self.plain_field(name.to_owned(), FieldType::parse(&[basic_type.letter()])?));
        }

        let parameters = &self.parameters;
        let root = InstanceLayout::root(parameters);
        let inherited = superclass.as_ref().map_or(&root, |parent| &parent.layout);
        let flat_values: Vec<_> = fields.iter().map(|field| Some(field.value()?.flat.as_ref()?.value())).collect();
        let described = fields.iter().zip(&flat_values).enumerate().map(|(index, (field, flat))| ibrik_layout::Field {
            storage: match (flat, &field.content) {
                (Some(flat), _) => Storage::Flat(flat),
                (None, Content::Primitive) => Storage::Primitive(field.size),
                (None, _) => Storage::Reference,
            },
            contention: members.get(index).map_or(Contention::None, |member| contention(member.attributes())),
        });
        let is_contended = contention(class.attributes()) != Contention::None;
        let (mut layout, offsets) =
            ibrik_layout::lay_out_instance(parameters, inherited, &described.collect::<Vec<_>>(), is_contended);
        if statics.iter().any(|member| contention(member.attributes()) != Contention::None) {
            layout.note_contended_static();
        }
        fields.iter_mut().zip(offsets).for_each(|(field, offset)| field.offset = offset);
        let flat = values::is_value_class(class).then(|| layout.flat(parameters));
        Ok(Plan { name, superclass, fields, header_size: parameters.header_size, layout, flat })
    }

    /// A field that has yet to be given its offset.
    fn describe(&mut self, owner: &str, class: &ClassFile, member: Member) -> Result<Field> {
        let field_type = FieldType::parse(member.descriptor(&class.pool)?)?;
        let field = self.plain_field(text(member.name(&class.pool)?), field_type);
        let Some(type_name) = field_type.class_name().filter(|_| values::is_flattenable(class, member)) else {
            return Ok(field);
        };
        let value = self.plan(&text(type_name))?;
        let Some(Flat { size, .. }) = value.flat else {
            bail!("{owner}.{} is flattenable, but {} is not a value type", field.name, value.name)
        };
        if member.access_flags().contains(AccessFlags::VOLATILE) || size > LARGEST_FLAT_FIELD {
            return Ok(Field { content: Content::NullFreeReference, ..field });
        }
        Ok(Field { size, content: Content::Flat(value), ..field })
    }

    fn plain_field(&self, name: String, field_type: FieldType) -> Field {
        let (size, content) = match field_type.basic_type.primitive_size() {
            Some(size) => (size, Content::Primitive),
            None => (self.parameters.reference_size, Content::Reference),
        };
        Field { name, type_name: source_name(field_type), offset: 0, size, content }
    }
}

impl Field {
    /// The value type that is stored inline here.
    pub fn value(&self) -> Option<&Plan> {
        if let Content::Flat(value) = &self.content { Some(value) } else { None }
    }
}

fn contention<'a>(class: &ClassFile<'a>, attributes: Attributes<'a>) -> Contention<'a> {
    let mut annotations = attributes.annotations(&class.pool);
    let found = annotations.find(|found| found.descriptor == b"Ljdk/internal/vm/annotation/Contended;");
    found.map_or(Contention::None, |found| found.string_value.map_or(Contention::Alone, Contention::Group))
}

/// A type as a source file would name it after an import.
fn source_name(field_type: FieldType) -> String {
    match (field_type.component(), field_type.basic_type) {
        (Some(component), _) => source_name(component) + "[]",
        (None, BasicType::Reference) => simple_name(&text(field_type.class_name().unwrap_or_default())).to_owned(),
        (None, primitive) => format!("{primitive:?}").to_lowercase(),
    }
}

/// A class's name without its package and enclosing classes, unless it is anonymous.
pub fn simple_name(name: &str) -> &str {
    let name = name.rsplit(['/', '.']).next().unwrap_or(name);
    name.rsplit('$').next().filter(|last| last.starts_with(char::is_alphabetic)).unwrap_or(name)
}

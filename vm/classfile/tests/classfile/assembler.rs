//! Writes class files for the tests.

use ibrik_classfile::bytecode::{Body, decode};
use ibrik_classfile::{ClassFile, Error};

pub const STATIC: u16 = 0x0008;

pub fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// The items after their count.
pub fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [words(&[items.len() as u16]), items.concat()].concat()
}

/// An instruction with one two-byte operand.
pub fn with(opcode: u8, operand: u16) -> Vec<u8> {
    [vec![opcode], words(&[operand])].concat()
}

#[derive(Clone, Debug, Default)]
pub struct Method {
    pub flags: u16,
    pub name: &'static str,
    pub descriptor: &'static str,
    pub max_stack: u16,
    pub max_locals: u16,
    pub code: Vec<u8>,
    pub handlers: Vec<[u16; 4]>,
    pub code_attributes: Vec<Vec<u8>>,
}

impl Method {
    pub fn new(descriptor: &'static str, code: &[u8]) -> Self {
        Self { flags: STATIC, name: "m", descriptor, max_stack: 6, max_locals: 8, code: code.into(), ..Self::default() }
    }
}

/// The class `p/T`.
#[derive(Clone, Debug)]
pub struct Class {
    pub major: u16,
    pub flags: u16,
    pub superclass: &'static str,
    pub interfaces: Vec<&'static str>,
    pub attributes: Vec<Vec<u8>>,
    pool: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
}

impl Class {
    pub fn new(major: u16) -> Self {
        let superclass = "java/lang/Object";
        Self {
            major,
            flags: 0x21,
            superclass,
            interfaces: vec![],
            attributes: vec![],
            pool: vec![],
            fields: vec![],
            methods: vec![],
        }
    }

    pub fn constant(&mut self, tag: u8, contents: &[u8]) -> u16 {
        self.pool.push([&[tag], contents].concat());
        let index = self.pool.len() as u16;
        if let 5 | 6 = tag {
            self.pool.push(vec![]);
        }
        index
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        self.constant(1, &[&words(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        let name = self.utf8(name);
        self.constant(7, &words(&[name]))
    }

    /// A field or method reference, as the descriptor says.
    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let parts = words(&[self.utf8(name), self.utf8(descriptor)]);
        let parts = words(&[self.class(class), self.constant(12, &parts)]);
        self.constant(if descriptor.starts_with('(') { 10 } else { 9 }, &parts)
    }

    pub fn attribute(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [&words(&[self.utf8(name)])[..], &(contents.len() as u32).to_be_bytes(), contents].concat()
    }

    pub fn annotate(&mut self, name: &str, contents: &[u8]) {
        let attribute = self.attribute(name, contents);
        self.attributes.push(attribute);
    }

    pub fn field(&mut self, flags: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) {
        let header = words(&[flags, self.utf8(name), self.utf8(descriptor)]);
        self.fields.push([header, counted(attributes)].concat());
    }

    pub fn method(&mut self, method: Method) {
        let handlers: Vec<_> = method.handlers.iter().map(|handler| words(handler)).collect();
        let sizes = words(&[method.max_stack, method.max_locals, 0, method.code.len() as u16]);
        let code = [sizes, method.code, counted(&handlers), counted(&method.code_attributes)].concat();
        let header = words(&[method.flags, self.utf8(method.name), self.utf8(method.descriptor), 1]);
        let code = self.attribute("Code", &code);
        self.methods.push([header, code].concat());
    }

    pub fn finish(mut self) -> Vec<u8> {
        let interfaces: Vec<_> = self.interfaces.clone().into_iter().map(|name| words(&[self.class(name)])).collect();
        let names =
            [words(&[self.flags, self.class("p/T"), self.class(self.superclass)]), counted(&interfaces)].concat();
        let start = words(&[0xCAFE, 0xBABE, 0, self.major, self.pool.len() as u16 + 1]);
        [start, self.pool.concat(), names, counted(&self.fields), counted(&self.methods), counted(&self.attributes)]
            .concat()
    }
}

pub fn class_with(major: u16, method: Method) -> Vec<u8> {
    let mut class = Class::new(major);
    class.method(method);
    class.finish()
}

pub fn first_body(class: &ClassFile) -> Result<Body, Error> {
    decode(&class.methods().next().unwrap().code(&class.pool)?.unwrap())
}

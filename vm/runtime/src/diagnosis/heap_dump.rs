//! Heap dumps. An object's id is its address, which holds because all other threads are frozen while the disk works.
//!
//! The format knows no flat values. A flat field appears as its parts, such as `position.x`, and each element of a flat
//! array as an object of its own.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicBool, Ordering};

use ibrik_classfile::BasicType;
use ibrik_heap::{Decorators, HEADER_SIZE, ObjectRef, Request};
use ibrik_platform::files::{Errno, FileKind, OpenFlags, Path, Target};
use ibrik_platform::{DATA_DIRECTORY, OutOfMemory};

use super::hprof::{Entry, ID_SIZE, Number, Record, Writer, id, size_of_value, type_code, word};
use crate::object::access;
use crate::thread::Activation;
use crate::{Allowance, Class, Field, Method, Object, Thread, known, vm};

const FILE_NAME: &str = "java_pid1.hprof";
/// The serial number of the empty stack trace. That of a thread and of its trace follow it.
const NO_TRACE: usize = 1;
const MOST_FRAMES: usize = 1024;
/// Arrays are cut to this many bytes, for the sake of a record's length.
const LARGEST_ARRAY: usize = i32::MAX as usize - 64;
const UNKNOWN_FRAME: usize = u32::MAX as usize;

impl Thread {
    /// Writes the live objects to a new file, and gives its size. It collects the whole heap.
    pub fn dump_heap(&self, path: &str) -> Result<u64, Errno> {
        let (files, path) = (vm().platform.files(), Path::new(path));
        let file = files.open(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE, 0o600)?;
        let written = self.while_others_are_frozen(|| {
            self.collect(Request::Full, "Heap Dump");
            Dump(Writer::new(file)).write()
        });
        let outcome = written.and_then(|size| files.sync(file).map(|()| size));
        files.close(file)?;
        // Half a dump is of no use, and may have filled the disk.
        outcome.inspect_err(|_| _ = files.unlink(path))
    }

    /// `-XX:+HeapDumpOnOutOfMemoryError`. Of the threads that fail together one dumps, and the others wait for it.
    pub(crate) fn dump_heap_once(&self, message: &str) {
        /// Freezing orders it.
        static IS_DONE: AtomicBool = AtomicBool::new(false);
        let dump = || {
            let (path, start) = (dump_path(), vm().platform.uptime());
            vm().print(format_args!("java.lang.OutOfMemoryError: {message}\nDumping heap to {path} ...\n"));
            let outcome = self.dump_heap(&path);
            let seconds = (vm().platform.uptime() - start).as_secs_f64();
            let lacks_disk = outcome == Err(Errno::ENOENT) && vm().options.heap_dump_path.is_none();
            let advice = if lacks_disk { "; give the machine a data disk with --disk or --data" } else { "" };
            match outcome {
                Ok(size) => vm().print(format_args!("Heap dump file created [{size} bytes in {seconds:.3} secs]\n")),
                Err(error) => vm().print(format_args!("Unable to create {path}: {error}{advice}\n")),
            }
            IS_DONE.store(true, Ordering::Relaxed);
        };
        let is_due = || !IS_DONE.load(Ordering::Relaxed);
        if is_due() {
            self.while_others_are_frozen(|| is_due().then(dump));
        }
    }
}

fn dump_path() -> String {
    let Some(path) = &vm().options.heap_dump_path else { return format!("{DATA_DIRECTORY}/{FILE_NAME}") };
    let status = vm().platform.files().status(Target::Follow(Path::new(path)));
    let is_folder = status.is_ok_and(|status| status.kind == FileKind::Directory);
    if is_folder { format!("{}/{FILE_NAME}", path.trim_end_matches('/')) } else { path.replace("%p", "1") }
}

/// The offset and type of each part of the fields that a class declares.
fn parts(class: &Class, are_static: bool) -> impl Iterator<Item = (usize, BasicType)> {
    declared(class, are_static).flat_map(|field| {
        let (offset, flat) = (field.offset() as usize, field.flat_class());
        let leaves = flat.into_iter().flat_map(Class::leaves);
        let whole = flat.is_none().then(|| (offset, field.basic_type()));
        leaves.map(move |leaf| (offset + leaf.offset as usize, leaf.basic_type)).chain(whole)
    })
}

fn declared(class: &Class, are_static: bool) -> impl Iterator<Item = &Field> {
    class.fields().iter().filter(move |field| field.is_static() == are_static && !field.is_injected())
}

/// The names of those parts, in the same order. The program decides how deep values nest, so it does not recurse.
fn name_parts(class: &Class, are_static: bool, visit: &mut dyn FnMut(&[u8])) {
    let mut name = Vec::new();
    let mut open = Vec::from([(Vec::from_iter(declared(class, are_static)).into_iter(), 0)]);
    while let Some((fields, prefix_length)) = open.last_mut() {
        name.truncate(*prefix_length);
        let Some(field) = fields.next() else {
            open.pop();
            continue;
        };
        name.extend_from_slice(field.name());
        match field.flat_class() {
            Some(inner) if inner.leaves().is_empty() => {}
            Some(inner) => {
                name.push(b'.');
                open.push((Vec::from_iter(declared(inner, false)).into_iter(), name.len()));
            }
            None => visit(&name),
        }
    }
}

/// The texts of a class are its name, its source file, and then the names of its static and its other parts.
fn text_id(class: &Class, number: usize) -> u64 {
    u64::from(class.address()) << 32 | number as u64
}
const FIRST_PART: usize = 2;

/// Those of a method are its name and its descriptor.
fn method_text_ids(method: &Method) -> [u64; 2] {
    [0, 1].map(|number| u64::from(method.address()) + number)
}

fn class_id(class: Option<&Class>) -> Number {
    id(class.map_or(0, |class| class.mirror_root().word()))
}

/// What a stopped thread holds.
struct Holder {
    java_thread: u64,
    frames: Vec<Activation>,
    roots: Vec<u64>,
}

impl Holder {
    fn of(thread: &Thread, allowance: &mut Allowance) -> Result<Self, OutOfMemory> {
        let frames = thread.some_activations(MOST_FRAMES, allowance, |_| true).unwrap_or_default();
        let (mut roots, mut outcome) = (Vec::new(), allowance.take(4 * size_of::<Self>()));
        thread.visit_roots(&mut |root| {
            // SAFETY: the thread is stopped, and a root holds an object or null.
            let root = unsafe { *root };
            outcome = outcome.and_then(|()| if root == 0 { Ok(()) } else { allowance.push(&mut roots, root) });
        });
        roots.sort_unstable();
        roots.dedup();
        outcome.map(|()| Self { java_thread: thread.java_thread_address(), frames, roots })
    }
}

struct Dump(Writer);

impl Dump {
    /// The lists are made first, since their locks must be free whenever the disk is awaited.
    fn write(mut self) -> Result<u64, Errno> {
        let (mut classes, mut holders, mut globals) = (Vec::new(), Vec::new(), Vec::new());
        vm().domains
            .for_each_class(|class| classes.extend((!class.is_flat_array() && !class.is_primitive()).then_some(class)));
        classes.sort_unstable_by_key(|class| class.address());
        let (allowance, mut outcome) = (&mut Allowance::default(), Ok(()));
        vm().threads.for_each(|thread| {
            outcome = outcome.and_then(|()| Holder::of(thread, allowance).map(|it| holders.push(it)))
        });
        outcome.map_err(|OutOfMemory| Errno::ENOMEM)?;
        // SAFETY: a root holds an object or null.
        vm().globals.lock().visit(&mut |root| globals.push(unsafe { *root }));
        let serial = |class: &Class| {
            classes.binary_search_by_key(&class.address(), |each| each.address()).map_or(0, |position| position + 1)
        };

        self.texts(&classes, &holders);
        for class in &classes {
            let numbers = [word(serial(class)), class_id(Some(class)), word(NO_TRACE), id(text_id(class, 0))];
            self.0.record(Record::LoadedClass, &numbers, 0);
        }
        self.traces(&holders, serial);
        classes.iter().for_each(|class| self.class(class));
        vm().heap.visit_objects(&mut |object| self.object(object));
        for class in classes.iter().filter(|class| class.loader().is_boot()) {
            self.0.entry(Entry::ClassRoot, &[class_id(Some(class))], 0);
        }
        globals.into_iter().filter(|&root| root != 0).for_each(|root| self.0.entry(Entry::OtherRoot, &[id(root)], 0));
        (NO_TRACE + 1..).zip(&holders).for_each(|(serial, holder)| self.roots(serial, holder));
        self.0.finish()
    }

    fn texts(&mut self, classes: &[&Class], holders: &[Holder]) {
        for class in classes {
            self.0.text(text_id(class, 0), class.name());
            self.0.text(text_id(class, 1), class.source_file().unwrap_or(b"Unknown Source"));
            let mut numbers = FIRST_PART..;
            let visit = &mut |name: &[u8]| self.0.text(text_id(class, numbers.next().unwrap_or_default()), name);
            [true, false].into_iter().for_each(|are_static| name_parts(class, are_static, visit));
        }
        let methods = holders.iter().flat_map(|holder| &holder.frames).map(|frame| frame.method);
        for method in hashbrown::HashSet::<_>::from_iter(methods) {
            let [name, descriptor] = method_text_ids(method);
            self.0.text(name, method.name());
            self.0.text(descriptor, method.descriptor());
        }
    }

    fn traces(&mut self, holders: &[Holder], serial_of: impl Fn(&Class) -> usize) {
        const NATIVE_LINE: usize = -3_i32 as u32 as usize;
        let frame_id = |serial: usize, position: usize| id((serial * MOST_FRAMES + position) as u64);
        self.0.record(Record::Trace, &[word(NO_TRACE), word(0), word(0)], 0);
        for (serial, Holder { frames, .. }) in
            (NO_TRACE + 1..).zip(holders).filter(|(_, holder)| holder.java_thread != 0)
        {
            for (position, frame) in frames.iter().enumerate() {
                let (class, [name, descriptor]) = (frame.method.class(), method_text_ids(frame.method).map(id));
                let line = if frame.method.is_native() { NATIVE_LINE } else { frame.line_number().unwrap_or(0).into() };
                let place = [id(text_id(class, 1)), word(serial_of(class)), word(line)];
                self.0.record(Record::Frame, [[frame_id(serial, position), name, descriptor], place].as_flattened(), 0);
            }
            self.0.record(Record::Trace, &[word(serial), word(serial), word(frames.len())], frames.len() * ID_SIZE);
            (0..frames.len()).for_each(|position| self.0.numbers(&[frame_id(serial, position)]));
        }
    }

    fn roots(&mut self, serial: usize, holder: &Holder) {
        if holder.java_thread == 0 {
            return holder.roots.iter().for_each(|&root| self.0.entry(Entry::OtherRoot, &[id(root)], 0));
        }
        self.0.entry(Entry::ThreadRoot, &[id(holder.java_thread), word(serial), word(serial)], 0);
        for &root in &holder.roots {
            self.0.entry(Entry::FrameRoot, &[id(root), word(serial), word(UNKNOWN_FRAME)], 0);
        }
    }

    fn class(&mut self, class: &'static Class) {
        let size = if class.is_array() { 0 } else { class.shape().instance_size() };
        let (parent, loader) = (class_id(class.superclass()), id(Object::word(class.loader().object())));
        let mut numbers = Vec::from([class_id(Some(class)), word(NO_TRACE), parent, loader]);
        // The signers, the protection domain, two reserved ids, and after the size an empty constant pool.
        numbers.extend([id(0), id(0), id(0), id(0), word(size), Number(0, 2)]);
        let mut names = (FIRST_PART..).map(|number| id(text_id(class, number)));
        for are_static in [true, false] {
            numbers.push(Number(parts(class, are_static).take(u16::MAX.into()).count() as u64, 2));
            for ((offset, basic_type), name) in parts(class, are_static).take(u16::MAX.into()).zip(&mut names) {
                numbers.extend([name, type_code(basic_type)]);
                // SAFETY: the mirror holds the static fields.
                numbers.extend(are_static.then(|| unsafe { value(class.mirror().raw(), offset, basic_type) }));
            }
        }
        self.0.entry(Entry::Class, &numbers, 0);
    }

    fn object(&mut self, object: ObjectRef) {
        let (class, address) = (Class::of(object), object.address() as u64);
        match class.component() {
            _ if self.0.has_failed() => {}
            Some(component) => self.array(object, component),
            None if class != known::CLASS.get() => self.instance(class, address, object, 0),
            // The other mirrors are the classes themselves.
            None if Class::primitives().any(|primitive| primitive.mirror_root().word() == address) => {
                self.instance(class, address, object, 0)
            }
            None => {}
        }
    }

    /// The fields lie `shift` bytes further into the holder than in an instance.
    fn instance(&mut self, class: &'static Class, own_id: u64, holder: ObjectRef, shift: usize) {
        let all = || class.ancestry().flat_map(|class| parts(class, false));
        let size = all().map(|(_, basic_type)| size_of_value(basic_type)).sum();
        self.0.entry(Entry::Instance, &[id(own_id), word(NO_TRACE), class_id(Some(class)), word(size)], size);
        // SAFETY: the holder has these fields.
        all().for_each(|(offset, basic_type)| self.0.numbers(&[unsafe { value(holder, offset + shift, basic_type) }]));
    }

    fn array(&mut self, array: ObjectRef, component: &'static Class) {
        let (class, basic_type, address) = (Class::of(array), component.basic_type(), array.address());
        let (size, offset) = (size_of_value(basic_type), |index| class.shape().element_offset(index));
        let length = array.array_length().min(LARGEST_ARRAY / size);
        let (entry, kind) = match basic_type {
            BasicType::Reference => (Entry::ReferenceArray, class_id(Some(class))),
            _ => (Entry::PrimitiveArray, type_code(basic_type)),
        };
        self.0.entry(entry, &[id(address as u64), word(NO_TRACE), word(length), kind], length * size);
        if class.is_flat_array() {
            // Values without fields have no addresses of their own, and so appear as nulls.
            let element_id = |index| if offset(1) > offset(0) { (address + offset(index)) as u64 } else { 0 };
            (0..length).for_each(|index| self.0.numbers(&[id(element_id(index))]));
            for index in (0..length).filter(|&index| element_id(index) != 0) {
                self.instance(component, element_id(index), array, offset(index) - HEADER_SIZE);
            }
        } else if size == 1 {
            // SAFETY: the array has these bytes, and nothing moves or changes it meanwhile.
            self.0.bytes(unsafe { core::slice::from_raw_parts((address + offset(0)) as *const u8, length) });
        } else {
            // SAFETY: the array has these elements.
            (0..length).for_each(|index| self.0.numbers(&[unsafe { value(array, offset(index), basic_type) }]));
        }
    }
}

/// # Safety
/// The holder has a value of that type there.
unsafe fn value(holder: ObjectRef, offset: usize, basic_type: BasicType) -> Number {
    let (barriers, base) = (vm().heap.barriers(), holder.address() as u64);
    // SAFETY: the caller's promise.
    Number(
        unsafe { access::load(barriers, basic_type, Decorators::PLAIN, base, offset as u64) },
        size_of_value(basic_type),
    )
}

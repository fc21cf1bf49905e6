//! Counted and weak references from native code, to counted objects and to Java objects alike.

use alloc::sync::Arc;
use core::sync::atomic::Ordering::SeqCst;

use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::native::{Arguments, Parameter};
use ibrik_runtime::{Global, Local, Object, Result, Thread};

use crate::head::Heads;
use crate::node::{self, Node};
use crate::{Counted, Traced, pressure, table, verdict};

static WEAK: KnownClass = KnownClass::new("java/lang/ref/WeakReference");
static NEW_WEAK: KnownMethod = KnownMethod::new(&WEAK, "<init>", "(Ljava/lang/Object;)V");

/// One count of a counted object or of a Java object.
///
/// In a counted object whose [`Traced::traverse`] visits it, it is an edge that a cycle may run through. Anywhere
/// else, such as in a local variable or a static, it keeps its target alive.
pub struct Reference(Arc<Node>);

impl Reference {
    /// The head of a counted object gives that object.
    pub fn new(thread: &Thread, object: &Object) -> Result<Self> {
        if let Some(counted) = Self::to_counted(object) {
            return Ok(counted);
        }
        pressure::make_room(thread)?;
        Ok(Self(table::lock().insert(object, None)))
    }

    pub(crate) fn to_counted(head: &Object) -> Option<Self> {
        let slot = Heads::loaded()?.slot(head)?;
        table::lock().count_head(slot, head).map(Self)
    }

    /// Takes over the count that a new node has.
    pub(crate) fn adopt(node: Arc<Node>) -> Self {
        Self(node)
    }

    #[inline]
    pub(crate) fn node(&self) -> &Node {
        &self.0
    }

    /// The Java object, or the counted object's head. It is the same one every time.
    ///
    /// It throws only in a destructor, whose object's targets may have died with it.
    pub fn to_java(&self, thread: &Thread) -> Result<Local> {
        let head = self.0.touch().then(|| table::lock().head(thread, &self.0)).flatten();
        head.ok_or_else(|| node::destroyed(thread))
    }

    /// Java's `==`.
    pub fn is(&self, thread: &Thread, other: &Self) -> Result<bool> {
        Ok(Arc::ptr_eq(&self.0, &other.0) || self.to_java(thread)?.is(&*other.to_java(thread)?))
    }

    /// The counted object, if the target is one of that type.
    pub fn downcast<T: Traced>(&self) -> Option<Counted<T>> {
        Counted::from_reference(self.clone())
    }

    pub fn downgrade(&self, thread: &Thread) -> Result<Weak> {
        Weak::new(thread, &*self.to_java(thread)?)
    }
}

impl Clone for Reference {
    #[inline]
    fn clone(&self) -> Self {
        self.0.count.fetch_add(1, SeqCst);
        Self(self.0.clone())
    }
}

impl Drop for Reference {
    #[inline]
    fn drop(&mut self) {
        // A counted object lives on for as long as its head does, but Java code cannot find a stub again.
        if self.0.count.fetch_sub(1, SeqCst) == 1 && self.0.body.is_none() {
            table::orphan(&self.0);
        }
    }
}

impl<'a> Parameter<'a> for Reference {
    const LETTER: u8 = b'L';
    type Register = u64;

    unsafe fn take(thread: &'a Thread, arguments: &Arguments<'a>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::new(thread, unsafe { <&Object>::take(thread, arguments) }?)
    }
}

/// A reference that keeps nothing alive. It is cleared just when a `java.lang.ref.WeakReference` to its target is.
///
/// Like a [`Global`], it must not be dropped within [`Thread::native`].
pub struct Weak(Global);

impl Weak {
    /// The head of a counted object stands for that object.
    pub fn new(thread: &Thread, object: &Object) -> Result<Self> {
        Ok(Self(NEW_WEAK.construct(thread, &[object.into()])?.to_global()))
    }

    /// The target as Java sees it, unless it has died. It blocks while that waits for a verdict.
    pub fn to_java(&self, thread: &Thread) -> Option<Local> {
        verdict::await_referent(thread, &self.0);
        self.0.referent(thread)
    }

    /// The same as a counted reference.
    pub fn upgrade(&self, thread: &Thread) -> Result<Option<Reference>> {
        self.to_java(thread).map(|object| Reference::new(thread, &object)).transpose()
    }
}

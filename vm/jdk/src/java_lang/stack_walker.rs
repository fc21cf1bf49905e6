//! `StackWalker`. A walk lists the frames when it starts, and hands them to Java in batches.

use alloc::collections::BTreeMap;
use alloc::vec::{IntoIter, Vec};
use core::sync::atomic::{AtomicI64, Ordering};

use ibrik_runtime::Allowance;
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::thread::{Activation, Mutex, TOO_MANY_FRAMES};
use ibrik_runtime::{Local, Method, Object, Result, Thread, errors, natives};

use super::invoke::method_flags;

static ABSTRACT_WALKER: KnownClass = KnownClass::new("java/lang/StackStreamFactory$AbstractStackWalker");
static CONSUME: KnownMethod = KnownMethod::new(&ABSTRACT_WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");
static CLASS_FRAME: KnownClass = KnownClass::new("java/lang/ClassFrameInfo");
static CLASS_OR_METHOD: KnownField<Reference> = KnownField::new(&CLASS_FRAME, "classOrMemberName");
static FLAGS: KnownField<i32> = KnownField::new(&CLASS_FRAME, "flags");
static FRAME: KnownClass = KnownClass::new("java/lang/StackFrameInfo");
static NAME: KnownField<Reference> = KnownField::new(&FRAME, "name");
static TYPE: KnownField<Reference> = KnownField::new(&FRAME, "type");
static BCI: KnownField<i32> = KnownField::new(&FRAME, "bci");
static METHOD: KnownField<i32> = KnownField::new(&FRAME, "<method>");
static INDEX: KnownField<i32> = KnownField::new(&FRAME, "<index>");
static METHOD_NAME: KnownClass = KnownClass::new("java/lang/invoke/ResolvedMethodName");
static HOLDER: KnownField<Reference> = KnownField::new(&METHOD_NAME, "vmholder");

const CLASS_INFO_ONLY: i32 = 0x2;
const SHOW_HIDDEN_FRAMES: i32 = 0x20;
const FILL_LIVE_STACK_FRAMES: i32 = 0x100;
/// The part of a frame's flags that describes its method.
const METHOD_FLAGS: i32 = 0x00ff_ffff;

/// The frames that each running walk has yet to hand over, by its anchor.
static WALKS: Mutex<BTreeMap<i64, IntoIter<Activation>>> = Mutex::new(BTreeMap::new());
/// It only has to give each number once, so it is relaxed.
static NEXT_ANCHOR: AtomicI64 = AtomicI64::new(1);

pub static FACTORY: &[Native] = natives!["checkStackWalkModes()Z" => |_: &Thread| true];

pub static WALKER: &[Native] = natives![
    "callStackWalk(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;"
        => walk,
    "fetchStackFrames(IJIII[Ljava/lang/Object;)I" =>
        |thread: &Thread, _: &Object, mode: i32, anchor: i64, _: i32, end: i32, start: i32, frames: &Object| {
            fill(thread, mode, anchor, frames, start..end)
        },
];

pub static FRAME_INFO: &[Native] = natives!["expandStackFrameInfo()V" => expand];

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn walk(
    thread: &Thread,
    this: &Object,
    mode: i32,
    skipped: i32,
    _scope: Option<&Object>,
    _continuation: Option<&Object>,
    end: i32,
    start: i32,
    frames: &Object,
) -> Result<Option<Local>> {
    if mode & FILL_LIVE_STACK_FRAMES != 0 {
        return Err(thread.raise(&errors::UNSUPPORTED_OPERATION, "Ibrik does not show the locals of live frames"));
    }
    let is_walker = |frame: &Activation| {
        let class = frame.method.class();
        class.is_subtype_of(ABSTRACT_WALKER.get()) || class.name() == b"java/lang/StackWalker"
    };
    let shown = thread.with_memory(TOO_MANY_FRAMES, || {
        let (mut is_in_walker, mut to_skip) = (true, 0..skipped);
        thread.some_activations(usize::MAX, &mut Allowance::default(), |frame| {
            is_in_walker = is_in_walker && is_walker(&frame);
            !is_in_walker && to_skip.next().is_none() && (mode & SHOW_HIDDEN_FRAMES != 0 || !frame.method.is_hidden())
        })
    })?;
    let anchor = NEXT_ANCHOR.fetch_add(1, Ordering::Relaxed);
    WALKS.lock().insert(anchor, shown.into_iter());
    let result = fill(thread, mode, anchor, frames, start..end).and_then(|count| {
        let batch = [this.into(), anchor.into(), skipped.into(), count.into(), start.into(), (start + count).into()];
        CONSUME.call(thread, &batch)
    });
    WALKS.lock().remove(&anchor);
    Ok(result?.reference())
}

/// Describes the next frames in the `places` of a buffer, and gives their number.
fn fill(thread: &Thread, mode: i32, anchor: i64, buffer: &Object, places: core::ops::Range<i32>) -> Result<i32> {
    let batch: Vec<_> = WALKS.lock().get_mut(&anchor).into_iter().flatten().take(places.len()).collect();
    for (place, &Activation { method, index }) in places.zip(&batch) {
        let frame = buffer.element(thread, place as usize).ok_or_else(|| thread.null_pointer())?;
        FLAGS.set(&frame, FLAGS.get(&frame) & !METHOD_FLAGS | method_flags(method));
        if mode & CLASS_INFO_ONLY != 0 {
            CLASS_OR_METHOD.set(&frame, Some(method.class().mirror()));
            continue;
        }
        let name = METHOD_NAME.allocate(thread)?;
        HOLDER.set(&name, Some(method.class().mirror()));
        CLASS_OR_METHOD.set(&frame, Some(&name));
        BCI.set(&frame, Activation { method, index }.bci().unwrap_or(0).into());
        METHOD.set(&frame, method.address() as i32);
        INDEX.set(&frame, index as i32);
    }
    Ok(batch.len() as i32)
}

/// What a `StackFrameInfo` describes.
pub fn activation(thread: &Thread, frame: &Object) -> Result<Activation> {
    // SAFETY: Java cannot see the field, which is 0 or was set from a method.
    let method = unsafe { Method::at(METHOD.get(frame) as u32) }.ok_or_else(|| thread.null_pointer())?;
    Ok(Activation { method, index: INDEX.get(frame) as u32 })
}

fn expand(thread: &Thread, this: &Object) -> Result<()> {
    let method = activation(thread, this)?.method;
    NAME.set(this, Some(&*thread.intern_modified_utf8(method.name())?));
    if TYPE.get(thread, this).is_none() {
        TYPE.set(this, Some(&*thread.new_string_from_modified_utf8(method.descriptor())?));
    }
    Ok(())
}

//! The exceptions that stand for an error number.

use ibrik_platform::files::{self, Errno};
use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::{Result, Thread, Thrown};

pub static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");

static UNIX_EXCEPTION: KnownClass = KnownClass::new("sun/nio/fs/UnixException");
static NEW_UNIX_EXCEPTION: KnownMethod = KnownMethod::new(&UNIX_EXCEPTION, "<init>", "(I)V");

#[cold]
pub fn unix_exception(thread: &Thread, errno: Errno) -> Thrown {
    thread.throw_new(NEW_UNIX_EXCEPTION.construct(thread, &[errno.0.into()]))
}

/// For natives that return `errno`, and zero for success.
pub fn error_number(outcome: files::Result<()>) -> i32 {
    outcome.err().map_or(0, |errno| errno.0)
}

/// Turns the failure of a call on files into an exception.
pub trait OrThrow<T> {
    /// An `IOException` whose message is the error's text.
    fn or_io_exception(self, thread: &Thread) -> Result<T>;

    /// A `UnixException`, which `sun.nio.fs` translates by its number.
    fn or_unix_exception(self, thread: &Thread) -> Result<T>;
}

impl<T> OrThrow<T> for files::Result<T> {
    fn or_io_exception(self, thread: &Thread) -> Result<T> {
        self.map_err(|errno| thread.raise(&IO_EXCEPTION, errno))
    }

    fn or_unix_exception(self, thread: &Thread) -> Result<T> {
        self.map_err(|errno| unix_exception(thread, errno))
    }
}

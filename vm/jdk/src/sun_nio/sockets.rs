//! The socket side of `sun.nio.ch` on a machine without a network stack: its classes initialise, and making a socket
//! or a selector fails with an exception that callers expect.

use ibrik_platform::files::{Descriptor, Errno, OpenFlags, Path};
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Object, Result, Thread, natives};

use crate::java_io::failure::OrThrow;
use crate::java_io::{descriptor, files};

static SOCKET_EXCEPTION: KnownClass = KnownClass::new("java/net/SocketException");

/// Rows of natives without parameters that give a constant, and then ordinary rows.
macro_rules! constants {
    ($($signature:literal = $value:expr,)* $(; $($plain:tt)*)?) => {
        natives![$($signature => |_: &Thread| $value,)* $($($plain)*)?]
    };
}

pub const NET: &[Native] = constants![
    "initIDs()V" = (),
    "isIPv6Available0()Z" = false,
    "isReusePortAvailable0()Z" = false,
    "isExclusiveBindAvailable()I" = -1i32,
    "shouldShutdownWriteBeforeClose0()Z" = false,
    "shouldSetBothIPv4AndIPv6Options0()Z" = true,
    "canIPv6SocketJoinIPv4Group0()Z" = true,
    "canJoin6WithIPv4Group0()Z" = false,
    "canUseIPv6OptionsWithIPv4LocalAddress0()Z" = true,
    "pollinValue()S" = 0x01i16,
    "polloutValue()S" = 0x04i16,
    "pollconnValue()S" = 0x04i16,
    "pollerrValue()S" = 0x08i16,
    "pollhupValue()S" = 0x10i16,
    "pollnvalValue()S" = 0x20i16,
    ;
    "socket0(ZZZZ)I" => |thread: &Thread, _: bool, _: bool, _: bool, _: bool| no_socket(thread),
];

/// The layouts of Linux's `sockaddr_in` and `sockaddr_in6`.
pub const SOCKET_ADDRESS: &[Native] = constants![
    "AFINET()I" = 2i32,
    "AFINET6()I" = 10i32,
    "sizeofSockAddr4()I" = 16i32,
    "sizeofSockAddr6()I" = 28i32,
    "sizeofFamily()I" = 2i32,
    "offsetFamily()I" = 0i32,
    "offsetSin4Port()I" = 2i32,
    "offsetSin4Addr()I" = 4i32,
    "offsetSin6Port()I" = 2i32,
    "offsetSin6FlowInfo()I" = 4i32,
    "offsetSin6Addr()I" = 8i32,
    "offsetSin6ScopeId()I" = 24i32,
];

pub const UNIX_DOMAIN: &[Native] = constants!["init()Z" = true, ; "socket0()I" => no_socket];

/// Standard input is never a socket, so `System.inheritedChannel` is null.
pub const INHERITED_CHANNEL: &[Native] = constants![
    "initIDs()V" = (),
    ;
    "dup(I)I" => |thread: &Thread, file: i32| {
        files().duplicate(Descriptor(file)).map(|file| file.0).or_io_exception(thread)
    },
    "close0(I)V" => |thread: &Thread, file: i32| descriptor::close(thread, Descriptor(file)),
    // Java opens only /dev/null with it, for both reading and writing.
    "open0(Ljava/lang/String;I)I" => |thread: &Thread, path: &Object, _: i32| {
        let file = files().open(Path::new(&path.to_text(thread)), OpenFlags::READ | OpenFlags::WRITE, 0);
        file.map(|file| file.0).or_io_exception(thread)
    },
    "soType0(I)I" => |_: &Thread, _: i32| -1i32,
];

pub const EPOLL: &[Native] = constants![
    "eventSize()I" = 16i32,
    "eventsOffset()I" = 0i32,
    "dataOffset()I" = 8i32,
    ;
    "create()I" => |thread: &Thread| Err::<i32, _>(Errno::ENOSYS).or_io_exception(thread),
];

fn no_socket(thread: &Thread) -> Result<i32> {
    Err(thread.raise(&SOCKET_EXCEPTION, "Address family not supported by protocol: Ibrik has no network"))
}

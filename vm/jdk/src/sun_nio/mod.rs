//! The natives of `sun.nio.fs` and `sun.nio.ch`.

mod attributes;
mod channels;
mod datagrams;
mod dispatcher;
mod linux;
mod multicast;
mod selectors;
pub mod socket_options;
mod sockets;
mod streams;

use ibrik_runtime::native::Native;

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class.strip_prefix(b"sun/nio/")? {
        b"fs/UnixNativeDispatcher" => dispatcher::NATIVES,
        b"fs/LinuxNativeDispatcher" => linux::NATIVES,
        b"fs/UnixFileSystem" => linux::BUFFERED_COPY,
        b"fs/LinuxWatchService" => linux::WATCH_SERVICE,
        b"ch/IOUtil" => channels::IO_UTIL,
        b"ch/NativeThread" => channels::NATIVE_THREAD,
        b"ch/UnixDispatcher" => channels::DISPATCHER,
        b"ch/UnixFileDispatcherImpl" => channels::FILE_DISPATCHER,
        b"ch/FileDispatcherImpl" => channels::TRANSFERS,
        b"ch/FileKey" => channels::FILE_KEY,
        b"ch/Net" => sockets::NET,
        b"ch/NativeSocketAddress" => datagrams::SOCKET_ADDRESS,
        b"ch/DatagramChannelImpl" => datagrams::CHANNEL,
        b"ch/DatagramDispatcher" => datagrams::DISPATCHER,
        b"ch/SocketDispatcher" => streams::DISPATCHER,
        b"ch/UnixAsynchronousSocketChannelImpl" => sockets::ASYNCHRONOUS_CHANNEL,
        b"ch/UnixDomainSockets" => sockets::UNIX_DOMAIN,
        b"ch/InheritedChannel" => sockets::INHERITED_CHANNEL,
        b"ch/EPoll" => selectors::EPOLL,
        b"ch/EventFD" => selectors::SIGNAL,
        _ => return None,
    })
}

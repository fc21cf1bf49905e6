//! Host names: `/etc/hosts` if the image has one, then `localhost`, which is also this machine's name, then DNS.

use alloc::string::String;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ibrik_platform::files::{Errno, Path};
use ibrik_platform::network::{Events, Protocol};
use ibrik_runtime::known::KnownClass;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use super::addresses::{self, ADDRESS};
use super::dns::{self, Failure, Query};
use super::stack;
use crate::java_io::files;

static UNKNOWN_HOST: KnownClass = KnownClass::new("java/net/UnknownHostException");

const HOST_NAME: &str = "localhost";
const ECHO_PORT: u16 = 7;

// The bits of `InetAddressResolver.LookupPolicy`.
const IPV4: i32 = 1;
const IPV6: i32 = 2;
const IPV4_FIRST: i32 = 4;
const IPV6_FIRST: i32 = 8;

pub const NATIVES: &[Native] = natives![
    "getLocalHostName()Ljava/lang/String;" => |thread: &Thread, _: &Object| thread.new_string(HOST_NAME),
    "lookupAllHostAddr(Ljava/lang/String;)[Ljava/net/InetAddress;" => |thread: &Thread, this: &Object, name: &Object| {
        look_up(thread, this, name, IPV4)
    },
    "lookupAllHostAddr(Ljava/lang/String;I)[Ljava/net/InetAddress;" => look_up,
    "getHostByAddr([B)Ljava/lang/String;" => name_of,
    "isReachable0([BI[BI)Z" => |thread: &Thread, _: &Object, address: &Object, time: i32, _: Option<&Object>, _: i32| {
        is_reachable(thread, addresses::from_bytes(address), time)
    },
    "isReachable0([BII[BII)Z" =>
        |thread: &Thread, _: &Object, address: &Object, _: i32, time: i32, _: Option<&Object>, _: i32, _: i32| {
            is_reachable(thread, addresses::from_bytes(address), time)
        },
];

/// The names that need no server, each with an address.
fn known_hosts() -> Vec<(IpAddr, String)> {
    let text = files().read_to_end(Path::new("/etc/hosts")).unwrap_or_default();
    let mut hosts = Vec::new();
    for line in String::from_utf8_lossy(&text).lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        if let Some(address) = words.next().and_then(|word| word.parse::<IpAddr>().ok()) {
            hosts.extend(words.map(|name| (address.to_canonical(), name.into())));
        }
    }
    if !hosts.iter().any(|(_, name)| name == HOST_NAME) {
        hosts.extend(
            [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()].map(|address| (address, HOST_NAME.into())),
        );
    }
    hosts
}

fn look_up(thread: &Thread, _: &Object, name: &Object, policy: i32) -> Result<Local> {
    let text = name.to_text(thread);
    let host = text.strip_suffix('.').unwrap_or(&text);
    let is_wanted = |address: &IpAddr| policy & if address.is_ipv4() { IPV4 } else { IPV6 } != 0;
    let known = known_hosts().into_iter().filter(|(_, name)| name.eq_ignore_ascii_case(host));
    let mut found: Vec<IpAddr> = known.map(|(address, _)| address).filter(is_wanted).collect();
    let mut failure = Failure::NoSuchName;
    if found.is_empty() {
        for (_, query) in [(IPV4, Query::Ipv4), (IPV6, Query::Ipv6)].into_iter().filter(|(bit, _)| policy & bit != 0) {
            match dns::ask(thread, host, query) {
                Ok(answer) => found.extend(answer.addresses),
                // The other family would fare no better.
                Err(cause) => {
                    failure = cause;
                    break;
                }
            }
        }
        stack::with(|stack| found.sort_by_cached_key(|&address| !stack.can_reach(address)));
    }
    if found.is_empty() {
        return Err(thread.raise(&UNKNOWN_HOST, format_args!("{text}: {}", failure.message())));
    }
    found.sort_by_key(|address| policy & if address.is_ipv4() { IPV6_FIRST } else { IPV4_FIRST } != 0);
    thread.new_array_with(ADDRESS.load(thread)?, found, |address| {
        addresses::to_java(thread, Some(name), address).map(Some)
    })
}

fn name_of(thread: &Thread, _: &Object, address: &Object) -> Result<Local> {
    let address = addresses::from_bytes(address);
    let known = known_hosts().into_iter().find(|host| host.0 == address).map(|(_, name)| name);
    let may_ask = !address.is_loopback() && !address.is_unspecified();
    let asked = || may_ask.then(|| dns::ask(thread, &dns::reverse_name(address), Query::Name).ok()?.name)?;
    thread.new_string(&known.or_else(asked).ok_or_else(|| thread.raise_optional(&UNKNOWN_HOST, None))?)
}

/// As for a program without privileges on Linux: a host that takes or refuses a connection is there.
fn is_reachable(thread: &Thread, address: IpAddr, milliseconds: i32) -> bool {
    let deadline = stack::deadline_after(milliseconds.into());
    let Ok(socket) = stack::with(|stack| stack.socket(Protocol::Tcp, true)) else { return false };
    let is_reachable = stack::with_address(thread, |stack| stack.connect(socket, SocketAddr::new(address, ECHO_PORT)))
        == Err(Errno::EINPROGRESS)
        && !stack::wait(thread, socket, Events::WRITE, deadline).is_empty()
        && matches!(stack::with(|stack| stack.take_error(socket)), Ok(()) | Err(Errno::ECONNREFUSED));
    _ = stack::close(thread, socket);
    is_reachable
}

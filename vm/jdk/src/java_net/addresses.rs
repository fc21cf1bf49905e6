//! Addresses, between Java's objects and Rust's values.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ibrik_platform::network::CARD_INDEX;
use ibrik_runtime::known::{KnownClass, KnownMethod};
use ibrik_runtime::{Local, Object, Result, Thread};

pub static ADDRESS: KnownClass = KnownClass::new("java/net/InetAddress");
static BYTES: KnownMethod = KnownMethod::new(&ADDRESS, "getAddress", "()[B");
static ADDRESS_4: KnownClass = KnownClass::new("java/net/Inet4Address");
static NEW_ADDRESS_4: KnownMethod = KnownMethod::new(&ADDRESS_4, "<init>", "(Ljava/lang/String;[B)V");
pub static ADDRESS_6: KnownClass = KnownClass::new("java/net/Inet6Address");
static NEW_ADDRESS_6: KnownMethod = KnownMethod::new(&ADDRESS_6, "<init>", "(Ljava/lang/String;[BI)V");
static SOCKET_ADDRESS: KnownClass = KnownClass::new("java/net/InetSocketAddress");
static NEW_SOCKET_ADDRESS: KnownMethod = KnownMethod::new(&SOCKET_ADDRESS, "<init>", "(Ljava/net/InetAddress;I)V");

static BOOLEAN: KnownClass = KnownClass::new("java/lang/Boolean");
static PROPERTY: KnownMethod = KnownMethod::new(&BOOLEAN, "getBoolean", "(Ljava/lang/String;)Z");

/// Whether IPv6 is on, as it is unless the program has turned it off.
pub fn has_ipv6(thread: &Thread) -> Result<bool> {
    Ok(!PROPERTY.call(thread, &[(&thread.new_string("java.net.preferIPv4Stack")?).into()])?.primitive::<bool>())
}

/// The address in an array of 4 or 16 bytes.
pub fn from_bytes(bytes: &Object) -> IpAddr {
    bytes.with_elements(|bytes: &[u8]| match (bytes.first_chunk::<16>(), bytes.first_chunk::<4>()) {
        (Some(&octets), _) => Ipv6Addr::from(octets).to_canonical(),
        (_, octets) => octets.map_or(Ipv4Addr::UNSPECIFIED, |&octets| octets.into()).into(),
    })
}

pub fn from_java(thread: &Thread, address: &Object) -> Result<IpAddr> {
    let bytes = BYTES.call(thread, &[address.into()])?.reference();
    Ok(from_bytes(&*bytes.ok_or_else(|| thread.null_pointer())?))
}

/// Only the card has link-local addresses.
pub fn scope_of(address: Ipv6Addr) -> Option<i32> {
    address.is_unicast_link_local().then_some(CARD_INDEX)
}

pub fn to_java(thread: &Thread, name: Option<&Object>, address: IpAddr) -> Result<Local> {
    match address {
        IpAddr::V4(address) => {
            NEW_ADDRESS_4.construct(thread, &[name.into(), (&thread.new_array_of(&address.octets())?).into()])
        }
        IpAddr::V6(address) => {
            let (bytes, scope) = (thread.new_array_of(&address.octets())?, scope_of(address).unwrap_or(-1));
            NEW_ADDRESS_6.construct(thread, &[name.into(), (&bytes).into(), scope.into()])
        }
    }
}

pub fn with_port_to_java(thread: &Thread, address: SocketAddr) -> Result<Local> {
    NEW_SOCKET_ADDRESS
        .construct(thread, &[(&to_java(thread, None, address.ip())?).into(), i32::from(address.port()).into()])
}

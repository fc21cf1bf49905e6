//! The natives of `java.net`, for a machine whose only interface is the IPv4 loopback and whose name is `localhost`.

use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

static ADDRESS: KnownClass = KnownClass::new("java/net/InetAddress");
static ADDRESS_4: KnownClass = KnownClass::new("java/net/Inet4Address");
static NEW_ADDRESS: KnownMethod = KnownMethod::new(&ADDRESS_4, "<init>", "(Ljava/lang/String;[B)V");
static ADDRESS_BYTES: KnownMethod = KnownMethod::new(&ADDRESS, "getAddress", "()[B");
static UNKNOWN_HOST: KnownClass = KnownClass::new("java/net/UnknownHostException");

static INTERFACE: KnownClass = KnownClass::new("java/net/NetworkInterface");
static NEW_INTERFACE: KnownMethod =
    KnownMethod::new(&INTERFACE, "<init>", "(Ljava/lang/String;I[Ljava/net/InetAddress;)V");
static DISPLAY_NAME: KnownField<Reference> = KnownField::new(&INTERFACE, "displayName");
static BINDINGS: KnownField<Reference> = KnownField::new(&INTERFACE, "bindings");
static CHILDREN: KnownField<Reference> = KnownField::new(&INTERFACE, "childs");

static BINDING: KnownClass = KnownClass::new("java/net/InterfaceAddress");
static BOUND_ADDRESS: KnownField<Reference> = KnownField::new(&BINDING, "address");
static PREFIX_LENGTH: KnownField<i16> = KnownField::new(&BINDING, "maskLength");

const HOST_NAME: &str = "localhost";
const LOOPBACK: [u8; 4] = [127, 0, 0, 1];
const LOOPBACK_PREFIX_LENGTH: i16 = 8;
const LOOPBACK_NAME: &str = "lo";
const LOOPBACK_INDEX: i32 = 1;
const LOOPBACK_MTU: i32 = 65536;

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class {
        b"java/net/InetAddress" | b"java/net/Inet4Address" | b"java/net/Inet6Address" => natives![
            "init()V" => |_: &Thread| (),
            "isIPv4Available()Z" => |_: &Thread| true,
            "isIPv6Supported()Z" => |_: &Thread| false,
        ],
        b"java/net/Inet4AddressImpl" => RESOLVER,
        b"java/net/NetworkInterface" => INTERFACES,
        // There are no system proxies.
        b"sun/net/spi/DefaultProxySelector" => natives!["init()Z" => |_: &Thread| false],
        b"jdk/net/LinuxSocketOptions" => natives![
            "keepAliveOptionsSupported0()Z" => |_: &Thread| false,
            "quickAckSupported0()Z" => |_: &Thread| false,
            "incomingNapiIdSupported0()Z" => |_: &Thread| false,
        ],
        _ => return None,
    })
}

const RESOLVER: &[Native] = natives![
    "getLocalHostName()Ljava/lang/String;" => |thread: &Thread, _: &Object| thread.new_string(HOST_NAME),
    "lookupAllHostAddr(Ljava/lang/String;)[Ljava/net/InetAddress;" => |thread: &Thread, _: &Object, name: &Object| {
        match name.to_text(thread) {
            text if text.eq_ignore_ascii_case(HOST_NAME) => {
                one(thread, &ADDRESS, loopback_address(thread, Some(name))?)
            }
            text => Err(thread.raise(&UNKNOWN_HOST, format_args!("{text}: Name or service not known"))),
        }
    },
    "getHostByAddr([B)Ljava/lang/String;" => |thread: &Thread, _: &Object, address: &Object| {
        match address.to_vec::<u8>() == LOOPBACK {
            true => thread.new_string(HOST_NAME),
            false => Err(thread.raise_optional(&UNKNOWN_HOST, None)),
        }
    },
    "isReachable0([BI[BI)Z" => |_: &Thread, _: &Object, address: &Object, _: i32, _: Option<&Object>, _: i32| {
        address.to_vec::<u8>().first() == LOOPBACK.first()
    },
];

const INTERFACES: &[Native] = natives![
    "init()V" => |_: &Thread| (),
    "getAll()[Ljava/net/NetworkInterface;" => |thread: &Thread| one(thread, &INTERFACE, loopback(thread)?),
    "getByName0(Ljava/lang/String;)Ljava/net/NetworkInterface;" => |thread: &Thread, name: &Object| {
        loopback_if(thread, name.to_text(thread) == LOOPBACK_NAME)
    },
    "getByIndex0(I)Ljava/net/NetworkInterface;" => |thread: &Thread, index: i32| {
        loopback_if(thread, index == LOOPBACK_INDEX)
    },
    "getByInetAddress0(Ljava/net/InetAddress;)Ljava/net/NetworkInterface;" => |thread: &Thread, address: &Object| {
        loopback_if(thread, is_bound(thread, address)?)
    },
    "boundInetAddress0(Ljava/net/InetAddress;)Z" => is_bound,
    "isUp0(Ljava/lang/String;I)Z" => |_: &Thread, _: &Object, _: i32| true,
    "isLoopback0(Ljava/lang/String;I)Z" => |_: &Thread, _: &Object, _: i32| true,
    "isP2P0(Ljava/lang/String;I)Z" => |_: &Thread, _: &Object, _: i32| false,
    "supportsMulticast0(Ljava/lang/String;I)Z" => |_: &Thread, _: &Object, _: i32| false,
    "getMTU0(Ljava/lang/String;I)I" => |_: &Thread, _: &Object, _: i32| LOOPBACK_MTU,
    "getMacAddr0([BLjava/lang/String;I)[B" => |_: &Thread, _: Option<&Object>, _: &Object, _: i32| None::<Local>,
];

/// An array of one element.
fn one(thread: &Thread, class: &KnownClass, element: Local) -> Result<Local> {
    thread.new_array_with(class.load(thread)?, [element], |element| Ok(Some(element)))
}

fn loopback_address(thread: &Thread, name: Option<&Object>) -> Result<Local> {
    NEW_ADDRESS.construct(thread, &[name.into(), (&thread.new_array_of(&LOOPBACK)?).into()])
}

fn is_bound(thread: &Thread, address: &Object) -> Result<bool> {
    let bytes = ADDRESS_BYTES.call(thread, &[address.into()])?.reference();
    Ok(bytes.is_some_and(|bytes| bytes.to_vec::<u8>() == LOOPBACK))
}

fn loopback_if(thread: &Thread, is_wanted: bool) -> Result<Option<Local>> {
    is_wanted.then(|| loopback(thread)).transpose()
}

fn loopback(thread: &Thread) -> Result<Local> {
    let (name, address) = (thread.new_string(LOOPBACK_NAME)?, loopback_address(thread, None)?);
    let binding = BINDING.allocate(thread)?;
    BOUND_ADDRESS.set(&binding, Some(&address));
    PREFIX_LENGTH.set(&binding, LOOPBACK_PREFIX_LENGTH);
    let addresses = one(thread, &ADDRESS, address)?;
    let interface = NEW_INTERFACE.construct(thread, &[(&name).into(), LOOPBACK_INDEX.into(), (&addresses).into()])?;
    DISPLAY_NAME.set(&interface, Some(&name));
    BINDINGS.set(&interface, Some(&*one(thread, &BINDING, binding)?));
    CHILDREN.set(&interface, Some(&*thread.new_array(INTERFACE.get(), 0)?));
    Ok(interface)
}

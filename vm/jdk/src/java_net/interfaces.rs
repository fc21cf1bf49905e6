//! `NetworkInterface`.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use ibrik_platform::files::Errno;
use ibrik_platform::network::{Interface, Prefix};
use ibrik_runtime::known::{KnownClass, KnownField, KnownMethod, Reference};
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Object, Result, Thread, natives};

use super::addresses::{self, ADDRESS, ADDRESS_6};
use super::stack::{self, OrSocketException};

static INTERFACE: KnownClass = KnownClass::new("java/net/NetworkInterface");
static NEW_INTERFACE: KnownMethod =
    KnownMethod::new(&INTERFACE, "<init>", "(Ljava/lang/String;I[Ljava/net/InetAddress;)V");
static DISPLAY_NAME: KnownField<Reference> = KnownField::new(&INTERFACE, "displayName");
static BINDINGS: KnownField<Reference> = KnownField::new(&INTERFACE, "bindings");
static CHILDREN: KnownField<Reference> = KnownField::new(&INTERFACE, "childs");

static BINDING: KnownClass = KnownClass::new("java/net/InterfaceAddress");
static BOUND_ADDRESS: KnownField<Reference> = KnownField::new(&BINDING, "address");
static BROADCAST: KnownField<Reference> = KnownField::new(&BINDING, "broadcast");
static PREFIX_LENGTH: KnownField<i16> = KnownField::new(&BINDING, "maskLength");

static HOLDER: KnownField<Reference> = KnownField::new(&ADDRESS_6, "holder6");
static HOLDER_CLASS: KnownClass = KnownClass::new("java/net/Inet6Address$Inet6AddressHolder");
static SCOPE: KnownField<i32> = KnownField::new(&HOLDER_CLASS, "scope_id");
static HAS_SCOPE: KnownField<bool> = KnownField::new(&HOLDER_CLASS, "scope_id_set");
static SCOPE_INTERFACE: KnownField<Reference> = KnownField::new(&HOLDER_CLASS, "scope_ifname");

pub const NATIVES: &[Native] = natives![
    "init()V" => |_: &Thread| (),
    "getAll()[Ljava/net/NetworkInterface;" => |thread: &Thread| {
        thread.new_array_with(INTERFACE.load(thread)?, all(thread)?, |interface| to_java(thread, &interface).map(Some))
    },
    "getByName0(Ljava/lang/String;)Ljava/net/NetworkInterface;" => |thread: &Thread, name: &Object| {
        let name = name.to_text(thread);
        find(thread, |interface| interface.name == name)
    },
    "getByIndex0(I)Ljava/net/NetworkInterface;" => |thread: &Thread, index: i32| {
        find(thread, |interface| interface.index == index)
    },
    "getByInetAddress0(Ljava/net/InetAddress;)Ljava/net/NetworkInterface;" => |thread: &Thread, address: &Object| {
        let address = addresses::from_java(thread, address)?;
        find(thread, |interface| has(interface, address))
    },
    "boundInetAddress0(Ljava/net/InetAddress;)Z" => |thread: &Thread, address: &Object| {
        let address = addresses::from_java(thread, address)?;
        Ok(all(thread)?.iter().any(|interface| has(interface, address)))
    },
    "isUp0(Ljava/lang/String;I)Z" => |thread: &Thread, _: &Object, index: i32| numbered(thread, index).map(|_| true),
    "isP2P0(Ljava/lang/String;I)Z" => |thread: &Thread, _: &Object, index: i32| numbered(thread, index).map(|_| false),
    "isLoopback0(Ljava/lang/String;I)Z" => |thread: &Thread, _: &Object, index: i32| {
        numbered(thread, index).map(|interface| interface.hardware_address.is_none())
    },
    "supportsMulticast0(Ljava/lang/String;I)Z" => |thread: &Thread, _: &Object, index: i32| {
        numbered(thread, index).map(|interface| interface.hardware_address.is_some())
    },
    "getMTU0(Ljava/lang/String;I)I" => |thread: &Thread, _: &Object, index: i32| {
        numbered(thread, index).map(|interface| interface.largest_packet as i32)
    },
    "getMacAddr0([BLjava/lang/String;I)[B" => |thread: &Thread, _: Option<&Object>, _: &Object, index: i32| {
        numbered(thread, index)?.hardware_address.map(|address| thread.new_array_of(&address)).transpose()
    },
];

fn all(thread: &Thread) -> Result<Vec<Interface>> {
    stack::await_address(thread);
    let (mut interfaces, has_ipv6) = (stack::with(|stack| stack.interfaces()), addresses::has_ipv6(thread)?);
    for interface in &mut interfaces {
        interface.addresses.retain(|prefix| has_ipv6 || prefix.address.is_ipv4());
    }
    Ok(interfaces)
}

fn has(interface: &Interface, address: IpAddr) -> bool {
    interface.addresses.iter().any(|prefix| prefix.address == address)
}

fn numbered(thread: &Thread, index: i32) -> Result<Interface> {
    all(thread)?.into_iter().find(|interface| interface.index == index).ok_or(Errno::ENODEV).or_socket_exception(thread)
}

fn find(thread: &Thread, is_wanted: impl Fn(&Interface) -> bool) -> Result<Option<Local>> {
    all(thread)?.into_iter().find(is_wanted).map(|interface| to_java(thread, &interface)).transpose()
}

fn to_java(thread: &Thread, interface: &Interface) -> Result<Local> {
    let name = thread.new_string(interface.name)?;
    let list = thread.new_array(ADDRESS.load(thread)?, interface.addresses.len() as i32)?;
    let object = NEW_INTERFACE.construct(thread, &[(&name).into(), interface.index.into(), (&list).into()])?;
    let bind = |(index, &Prefix { address, length }): (usize, &Prefix)| {
        let (binding, own) = (BINDING.allocate(thread)?, addresses::to_java(thread, None, address)?);
        list.set_element(index, Some(&own));
        BOUND_ADDRESS.set(&binding, Some(&own));
        PREFIX_LENGTH.set(&binding, length.into());
        match address {
            IpAddr::V4(address) if !address.is_loopback() => {
                let broadcast = Ipv4Addr::from_bits(address.to_bits() | u32::MAX.unbounded_shr(length.into()));
                BROADCAST.set(&binding, Some(&*addresses::to_java(thread, None, broadcast.into())?));
            }
            IpAddr::V4(_) => {}
            IpAddr::V6(_) => {
                let holder = HOLDER.get(thread, &own).ok_or_else(|| thread.null_pointer())?;
                HOLDER_CLASS.load(thread)?;
                SCOPE.set(&holder, interface.index);
                HAS_SCOPE.set(&holder, true);
                SCOPE_INTERFACE.set(&holder, Some(&object));
            }
        }
        Ok(Some(binding))
    };
    let prefixes: Vec<_> = interface.addresses.iter().enumerate().collect();
    BINDINGS.set(&object, Some(&*thread.new_array_with(BINDING.load(thread)?, prefixes, bind)?));
    DISPLAY_NAME.set(&object, Some(&name));
    CHILDREN.set(&object, Some(&*thread.new_array(INTERFACE.get(), 0)?));
    Ok(object)
}

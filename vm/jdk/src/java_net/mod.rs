//! The natives of `java.net`, and what all natives that touch the network share.

pub mod addresses;
mod dns;
mod interfaces;
mod resolver;
pub mod stack;

use ibrik_platform::network::EPHEMERAL_PORTS;
use ibrik_runtime::native::Native;
use ibrik_runtime::{Local, Thread, natives};

pub fn natives(class: &[u8]) -> Option<&'static [Native]> {
    Some(match class {
        b"java/net/InetAddress" | b"java/net/Inet4Address" | b"java/net/Inet6Address" => natives![
            "init()V" => |_: &Thread| (),
            "isIPv4Available()Z" => |_: &Thread| true,
            "isIPv6Supported()Z" => addresses::has_ipv6,
        ],
        b"java/net/Inet4AddressImpl" | b"java/net/Inet6AddressImpl" => resolver::NATIVES,
        b"java/net/NetworkInterface" => interfaces::NATIVES,
        // There are no system proxies.
        b"sun/net/spi/DefaultProxySelector" => natives!["init()Z" => |_: &Thread| false],
        b"sun/net/PortConfig" => natives![
            "getLower0()I" => |_: &Thread| i32::from(*EPHEMERAL_PORTS.start()),
            "getUpper0()I" => |_: &Thread| i32::from(*EPHEMERAL_PORTS.end()),
        ],
        b"sun/net/dns/ResolverConfigurationImpl" => {
            natives!["fallbackDomain0()Ljava/lang/String;" => |_: &Thread| None::<Local>]
        }
        b"jdk/net/LinuxSocketOptions" => crate::sun_nio::socket_options::EXTENDED,
        _ => return None,
    })
}

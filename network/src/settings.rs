//! The card's static settings, and the text that holds them: one `KEY VALUE` a line.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::net::IpAddr;
use core::str::FromStr;

use ibrik_platform::network::Prefix;

/// Without an IPv4 address, DHCP is asked for one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub addresses: Vec<Prefix>,
    pub gateways: Vec<IpAddr>,
    pub name_servers: Vec<IpAddr>,
    /// The percentage of frames that the card is to drop, for a trial. It reorders and repeats as many.
    pub loss: Option<f32>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{text}' is not {expected}")]
pub struct BadSetting {
    text: String,
    expected: &'static str,
}

fn expect<T>(value: Option<T>, text: &str, expected: &'static str) -> Result<T, BadSetting> {
    value.ok_or_else(|| BadSetting { text: text.into(), expected })
}

impl Settings {
    pub fn parse_host(text: &str) -> Result<IpAddr, BadSetting> {
        let address = text.parse().ok().map(|address: IpAddr| address.to_canonical());
        let address = address.filter(|address| !address.is_unspecified() && !address.is_multicast());
        expect(address, text, "the address of one host, such as 192.168.7.1")
    }

    pub fn parse_prefix(text: &str) -> Result<Prefix, BadSetting> {
        let prefix = text.split_once('/').and_then(|(address, length)| {
            let address = Self::parse_host(address).ok().filter(|address| !address.is_loopback())?;
            let length = length.parse().ok().filter(|&length| length <= if address.is_ipv4() { 32 } else { 128 })?;
            Some(Prefix { address, length })
        });
        expect(prefix, text, "a card's address with its prefix length, such as 192.168.7.2/24")
    }

    pub fn parse_loss(text: &str) -> Result<f32, BadSetting> {
        expect(text.parse().ok().filter(|loss| (0.0..=30.0).contains(loss)), text, "a percentage from 0 to 30")
    }
}

impl FromStr for Settings {
    type Err = BadSetting;

    fn from_str(text: &str) -> Result<Self, BadSetting> {
        let mut settings = Self::default();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once(char::is_whitespace).map(|(key, value)| (key, value.trim())) {
                Some(("address", value)) => settings.addresses.push(Self::parse_prefix(value)?),
                Some(("gateway", value)) => settings.gateways.push(Self::parse_host(value)?),
                Some(("dns", value)) => settings.name_servers.push(Self::parse_host(value)?),
                Some(("loss", value)) => settings.loss = Some(Self::parse_loss(value)?),
                _ => expect(None, line, "'address', 'gateway', 'dns' or 'loss' with a value")?,
            }
        }
        Ok(settings)
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.addresses.iter().try_for_each(|prefix| writeln!(out, "address {}/{}", prefix.address, prefix.length))?;
        self.gateways.iter().try_for_each(|gateway| writeln!(out, "gateway {gateway}"))?;
        self.name_servers.iter().try_for_each(|server| writeln!(out, "dns {server}"))?;
        self.loss.iter().try_for_each(|loss| writeln!(out, "loss {loss}"))
    }
}

//! The card's static settings, which travel as a file among the program's.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ibrik_network::Settings;
use ibrik_platform::network::{Prefix, SETTINGS_PATH};
use ibrik_volume::Builder;

#[derive(clap::Args)]
pub struct CardSettings {
    /// Give the network card an address, such as 192.168.7.2/24; without an IPv4 one it uses DHCP
    #[arg(long = "address", value_name = "ADDRESS/LENGTH", value_parser = Settings::parse_prefix)]
    addresses: Vec<Prefix>,
    /// The router for other networks
    #[arg(long = "gateway", value_name = "ADDRESS", value_parser = Settings::parse_host, requires = "addresses")]
    gateways: Vec<IpAddr>,
    /// A name server, in place of those from DHCP
    #[arg(long = "dns", value_name = "ADDRESS", value_parser = Settings::parse_host)]
    name_servers: Vec<IpAddr>,
    /// Have the card drop this share of its frames, and reorder and repeat as many
    #[arg(long = "packet-loss", value_name = "PERCENT", value_parser = Settings::parse_loss)]
    loss: Option<f32>,
}

impl CardSettings {
    pub fn add_to(&self, volume: &mut Builder) -> Result<()> {
        let (addresses, gateways) = (self.addresses.clone(), self.gateways.clone());
        let settings = Settings { addresses, gateways, name_servers: self.name_servers.clone(), loss: self.loss };
        if settings != Settings::default() {
            volume.add_bytes(SETTINGS_PATH, settings.to_string()).context("cannot add the network's settings")?;
        }
        Ok(())
    }
}

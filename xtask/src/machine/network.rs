//! `--net` and `--forward`: what a machine's network card is plugged into.

use std::ffi::CString;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::board::{Board, Bus};
use crate::spelling;

/// Its interrupt line is shared only with a volume, which never raises it.
const PCI_SLOT: &str = "0xb";

#[derive(clap::Args)]
pub struct Network {
    /// Lead TCP connections from a port of 127.0.0.1 to one of the guest
    #[arg(long = "forward", value_name = "HOST_PORT:GUEST_PORT", value_parser = Forward::parse)]
    forwards: Vec<Forward>,
    /// none, isolated (forwards work, and the guest reaches nothing), user (it reaches what the host does) or tap:NAME
    #[arg(long = "net", value_name = "KIND", value_parser = Kind::parse, default_value = "isolated")]
    kind: Kind,
}

#[derive(Clone, Copy)]
struct Forward {
    host: u16,
    guest: u16,
}

impl Forward {
    fn parse(text: &str) -> Result<Self> {
        let port = |text: &str| text.parse().ok().filter(|&port| port != 0);
        let forward =
            text.split_once(':').and_then(|(host, guest)| Some(Self { host: port(host)?, guest: port(guest)? }));
        forward.context("give two ports from 1 to 65535, such as 8080:80")
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Kind {
    None,
    Isolated,
    User,
    Tap(String),
}

impl Kind {
    fn parse(text: &str) -> Result<Self> {
        // The last is only ever suggested.
        static KINDS: [(&str, Kind); 4] =
            [("none", Kind::None), ("isolated", Kind::Isolated), ("user", Kind::User), ("tap:NAME", Kind::None)];
        let Some(name) = text.strip_prefix("tap:").or((text == "tap").then_some("")) else {
            return Ok(spelling::choose("network", text, &KINDS, |kind| kind.0)?.1.clone());
        };
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        ensure!(is_name && (1..libc::IFNAMSIZ).contains(&name.len()), "give a tap interface's name, such as tap:tap0");
        Ok(Self::Tap(name.to_owned()))
    }
}

fn interface_index(name: &str) -> Result<u32> {
    // SAFETY: it only reads the name.
    let index = unsafe { libc::if_nametoindex(CString::new(name)?.as_ptr()) };
    ensure!(index != 0, "there is no interface {name}; make it with: sudo ip tuntap add {name} mode tap user $USER");
    Ok(index)
}

impl Network {
    pub const NONE: Self = Self { forwards: Vec::new(), kind: Kind::None };

    pub fn check_host(&self, board: &Board) -> Result<()> {
        match &self.kind {
            Kind::None | Kind::Tap(_) if !self.forwards.is_empty() => {
                bail!("--forward needs --net isolated or --net user")
            }
            Kind::User if board.qemu.is_none() => {
                bail!("hosted has no --net user; use --net tap:NAME, or a QEMU board")
            }
            Kind::Tap(name) => interface_index(name).map(drop),
            _ => {
                let listen = |&Forward { host, .. }| {
                    TcpListener::bind((Ipv4Addr::LOCALHOST, host))
                        .with_context(|| format!("cannot forward port {host}"))
                };
                self.forwards.iter().map(listen).collect::<Result<Vec<_>>>().map(drop)
            }
        }
    }

    pub fn widen_backlogs(&self, qemu: u32) {
        super::backlog::widen(qemu, self.forwards.len());
    }

    pub fn add_to_hosted(&self, command: &mut Command) {
        if let Kind::Tap(name) = &self.kind {
            command.args(["--tap", name]);
        }
        for Forward { host, guest } in &self.forwards {
            command.args(["--forward", &format!("{host}:{guest}")]);
        }
    }

    /// A card that leads nowhere is left out, since QEMU starts sooner without it.
    pub fn add_to_qemu(&self, command: &mut Command, bus: Bus) -> Result<()> {
        let (mut backend, number) = match &self.kind {
            Kind::None => return Ok(()),
            Kind::Isolated if self.forwards.is_empty() => return Ok(()),
            Kind::Isolated => ("user,restrict=on,ipv6=off".to_owned(), 15),
            Kind::User => ("user".to_owned(), 15),
            Kind::Tap(name) => (format!("tap,ifname={name},script=no,downscript=no"), interface_index(name)?),
        };
        for Forward { host, guest } in &self.forwards {
            backend += &format!(",hostfwd=tcp:127.0.0.1:{host}-:{guest}");
        }
        let device = match bus {
            Bus::Mmio => "virtio-net-device".to_owned(),
            Bus::Pci => format!("virtio-net-pci,addr={PCI_SLOT},romfile="),
        };
        let address = ibrik_network::hardware_address(number).map(|byte| format!("{byte:02x}")).join(":");
        command.args([
            "-netdev",
            &format!("{backend},id=card"),
            "-device",
            &format!("{device},netdev=card,mac={address}"),
        ]);
        Ok(())
    }
}

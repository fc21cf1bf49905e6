//! Segments on the wire.

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{TcpControl, TcpPacket, TcpRepr, TcpSeqNumber};

use super::Ends;
use crate::Instant;
use crate::ip::{Full, Header, Ip, Packet};

/// A sound segment that has arrived.
pub struct Segment<'a> {
    pub ends: Ends,
    pub fields: TcpRepr<'a>,
    /// How far beyond its start the urgent data ends; zero without any.
    pub urgent: u16,
}

impl<'a> Segment<'a> {
    pub fn parse(packet: &Packet<'a>) -> Option<Self> {
        let Header { source, destination, .. } = packet.header;
        let tcp = TcpPacket::new_checked(packet.payload).ok()?;
        let checks = if packet.is_local { ChecksumCapabilities::ignored() } else { ChecksumCapabilities::default() };
        let fields = TcpRepr::parse(&tcp, &source.into(), &destination.into(), &checks).ok()?;
        let ends = Ends { local: (destination, fields.dst_port).into(), remote: (source, fields.src_port).into() };
        Some(Self { ends, fields, urgent: if tcp.urg() { tcp.urgent_at() } else { 0 } })
    }

    /// Answers a segment that belongs to no connection with a reset, unless it is one.
    pub fn refuse(&self, ip: &mut Ip, now: Instant) {
        if self.fields.control != TcpControl::Rst {
            let mut reset = Outgoing::new(self.ends, TcpControl::Rst, self.fields.ack_number.unwrap_or_default());
            if self.fields.ack_number.is_none() {
                reset.fields.ack_number = Some(self.fields.seq_number + self.fields.segment_len());
            }
            reset.send_bare(ip, now);
        }
    }
}

pub struct Outgoing {
    pub header: Header,
    pub fields: TcpRepr<'static>,
    pub urgent: u16,
}

impl Outgoing {
    pub fn new(ends: Ends, control: TcpControl, sequence: TcpSeqNumber) -> Self {
        let fields = TcpRepr {
            src_port: ends.local.port(),
            dst_port: ends.remote.port(),
            control,
            seq_number: sequence,
            ack_number: None,
            window_len: 0,
            window_scale: None,
            max_seg_size: None,
            sack_permitted: false,
            sack_ranges: [None; 3],
            timestamp: None,
            payload: &[],
        };
        Self { header: ends.header(), fields, urgent: 0 }
    }

    fn emit(&self, buffer: &mut [u8], needs_checksum: bool, fill: impl FnOnce(&mut [u8])) {
        let (source, destination) = (self.header.source.into(), self.header.destination.into());
        let mut packet = TcpPacket::new_unchecked(buffer);
        self.fields.emit(&mut packet, &source, &destination, &ChecksumCapabilities::ignored());
        if self.urgent != 0 {
            packet.set_urg(true);
            packet.set_urgent_at(self.urgent);
        }
        fill(packet.payload_mut());
        if needs_checksum {
            packet.fill_checksum(&source, &destination);
        }
    }

    /// Sends it with `length` bytes of data, which `fill` writes straight into the card's buffer.
    pub fn send(&self, ip: &mut Ip, now: Instant, length: usize, fill: impl FnOnce(&mut [u8])) -> Result<(), Full> {
        let length = self.fields.header_len() + length;
        ip.send_if_room(now, &self.header, length, |buffer, needs_checksum| self.emit(buffer, needs_checksum, fill))
    }

    /// Sends it without data. It is queued if the card is busy.
    pub fn send_bare(&self, ip: &mut Ip, now: Instant) {
        let length = self.fields.header_len();
        ip.send(now, &self.header, length, |buffer, needs_checksum| self.emit(buffer, needs_checksum, |_| ()));
    }
}

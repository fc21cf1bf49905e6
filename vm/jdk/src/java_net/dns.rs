//! A stub resolver (RFC 1035): it asks the name servers over UDP, and over TCP for an answer that does not fit.
//!
//! An answer counts only if it comes from the server, to a random port, with the random id and the same question.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::net::{IpAddr, SocketAddr};
use core::time::Duration;

use ibrik_platform::files::{self, Descriptor, Errno};
use ibrik_platform::network::{Events, Protocol, Stack};
use ibrik_runtime::{Thread, vm};
use smoltcp::wire::{DnsFlags, DnsOpcode, DnsPacket, DnsQuestion, DnsRcode, DnsRecord, DnsRecordData, DnsRepr};

use super::stack;

const PORT: u16 = 53;
/// For each round of all the servers, in milliseconds.
const TIMEOUTS: [i64; 3] = [1000, 2000, 4000];
const LONGEST_LABEL: usize = 63;
const LONGEST_NAME: usize = 255;
const LARGEST_DATAGRAM: usize = 4096;

/// The values are the types of the records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Query {
    Ipv4 = 1,
    Name = 12,
    Ipv6 = 28,
}

#[derive(Default)]
pub struct Answer {
    pub addresses: Vec<IpAddr>,
    pub name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    NoSuchName,
    NoAnswer,
}

impl Failure {
    /// As `gai_strerror` words it.
    pub fn message(self) -> &'static str {
        match self {
            Self::NoSuchName => "Name or service not known",
            Self::NoAnswer => "Temporary failure in name resolution",
        }
    }
}

/// The name under which an address's own name is filed.
pub fn reverse_name(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => {
            address.octets().iter().rev().map(|byte| format!("{byte}.")).collect::<String>() + "in-addr.arpa"
        }
        IpAddr::V6(address) => {
            address.octets().iter().rev().map(|byte| format!("{:x}.{:x}.", byte & 15, byte >> 4)).collect::<String>()
                + "ip6.arpa"
        }
    }
}

fn is_label(label: &[u8]) -> bool {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    (1..=LONGEST_LABEL).contains(&label.len()) && label.iter().all(is_allowed)
}

fn request(name: &str, query: Query) -> Option<Vec<u8>> {
    let mut encoded = Vec::new();
    for label in name.split('.').map(str::as_bytes) {
        encoded.push(is_label(label).then_some(label.len() as u8)?);
        encoded.extend(label);
    }
    encoded.push(0);
    let mut id = [0; 2];
    vm().platform.fill_random(&mut id);
    let message = DnsRepr {
        transaction_id: u16::from_ne_bytes(id),
        opcode: DnsOpcode::Query,
        flags: DnsFlags::RECURSION_DESIRED,
        question: DnsQuestion { name: &encoded, type_: (query as u16).into() },
    };
    let mut bytes = vec![0; message.buffer_len()];
    message.emit(&mut DnsPacket::new_unchecked(&mut bytes));
    (encoded.len() <= LONGEST_NAME).then_some(bytes)
}

/// Whether `reply` is meant for `request`.
fn answers(reply: &[u8], request: &[u8]) -> bool {
    let (Ok(reply), request) = (DnsPacket::new_checked(reply), DnsPacket::new_unchecked(request)) else { return false };
    reply.transaction_id() == request.transaction_id()
        && reply.flags().contains(DnsFlags::RESPONSE)
        && reply.question_count() == 1
        && reply
            .payload()
            .get(..request.payload().len())
            .is_some_and(|echo| echo.eq_ignore_ascii_case(request.payload()))
}

/// A name in a message, with dots. `None` if it is malformed or could not be a host's.
fn name_in(packet: &DnsPacket<&[u8]>, name: &[u8]) -> Option<String> {
    let labels = packet
        .parse_name(name)
        .take(LONGEST_NAME)
        .map(|label| str::from_utf8(label.ok().filter(|label| is_label(label))?).ok());
    Some(labels.collect::<Option<Vec<_>>>()?.join(".")).filter(|name| (1..LONGEST_NAME).contains(&name.len()))
}

/// Collects the records of `name` and of the names that it stands for.
fn read_answer(packet: &DnsPacket<&[u8]>, name: &str, query: Query) -> Option<Answer> {
    let (mut rest, _) = DnsQuestion::parse(packet.payload()).ok()?;
    let (mut name, mut answer) = (String::from(name), Answer::default());
    for _ in 0..packet.answer_record_count() {
        let record;
        (rest, record) = DnsRecord::parse(rest).ok()?;
        let address = match (record.data, query) {
            _ if !name_in(packet, record.name).is_some_and(|owner| owner.eq_ignore_ascii_case(&name)) => continue,
            (DnsRecordData::A(address), Query::Ipv4) => address.into(),
            (DnsRecordData::Aaaa(address), Query::Ipv6) => address.to_canonical(),
            (DnsRecordData::Cname(target), _) => {
                name = name_in(packet, target)?;
                continue;
            }
            (DnsRecordData::Other(kind, target), Query::Name) if u16::from(kind) == query as u16 => {
                answer.name = answer.name.or(name_in(packet, target));
                continue;
            }
            _ => continue,
        };
        answer.addresses.push(address);
    }
    Some(answer)
}

/// One question to one server.
struct Exchange<'a> {
    thread: &'a Thread,
    socket: Descriptor,
    deadline: Option<Duration>,
}

impl<'a> Exchange<'a> {
    fn open(thread: &'a Thread, protocol: Protocol, server: IpAddr, timeout: i64) -> files::Result<Self> {
        let socket = stack::with(|stack| stack.socket(protocol, true))?;
        let exchange = Self { thread, socket, deadline: stack::deadline_after(timeout) };
        match stack::with(|stack| stack.connect(socket, SocketAddr::new(server, PORT))) {
            Ok(()) | Err(Errno::EINPROGRESS) => Ok(exchange),
            Err(error) => Err(error),
        }
    }

    fn when(
        &self,
        interest: Events,
        mut call: impl FnMut(&mut dyn Stack) -> files::Result<usize>,
    ) -> files::Result<usize> {
        while stack::is_before(self.deadline) {
            match stack::with(&mut call) {
                Err(Errno::EAGAIN) => _ = stack::wait(self.thread, self.socket, interest, self.deadline),
                outcome => return outcome,
            }
        }
        Err(Errno::ETIMEDOUT)
    }

    fn over_udp(&self, request: &[u8]) -> files::Result<Vec<u8>> {
        self.when(Events::WRITE, |stack| stack.write(self.socket, request))?;
        let mut reply = vec![0; LARGEST_DATAGRAM];
        loop {
            let length = self.when(Events::READ, |stack| stack.read(self.socket, &mut reply))?;
            if answers(&reply[..length], request) {
                reply.truncate(length);
                return Ok(reply);
            }
        }
    }

    fn read_exactly(&self, mut buffer: &mut [u8]) -> files::Result<()> {
        while !buffer.is_empty() {
            match self.when(Events::READ, |stack| stack.read(self.socket, buffer))? {
                0 => return Err(Errno::ECONNRESET),
                count => buffer = &mut buffer[count..],
            }
        }
        Ok(())
    }

    fn over_tcp(&self, request: &[u8]) -> files::Result<Vec<u8>> {
        let (framed, mut length) = ([&(request.len() as u16).to_be_bytes(), request].concat(), [0; 2]);
        self.when(Events::WRITE, |stack| stack.write(self.socket, &framed))?;
        self.read_exactly(&mut length)?;
        let mut reply = vec![0; u16::from_be_bytes(length).into()];
        self.read_exactly(&mut reply)?;
        if answers(&reply, request) { Ok(reply) } else { Err(Errno::EINVAL) }
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        _ = stack::with(|stack| stack.close(self.socket));
    }
}

fn fetch(thread: &Thread, server: IpAddr, request: &[u8], timeout: i64) -> files::Result<Vec<u8>> {
    let reply = Exchange::open(thread, Protocol::Udp, server, timeout)?.over_udp(request)?;
    match DnsPacket::new_unchecked(&reply).flags().contains(DnsFlags::TRUNCATED) {
        true => Exchange::open(thread, Protocol::Tcp, server, timeout)?.over_tcp(request),
        false => Ok(reply),
    }
}

pub fn ask(thread: &Thread, name: &str, query: Query) -> Result<Answer, Failure> {
    let request = request(name, query).ok_or(Failure::NoSuchName)?;
    stack::await_address(thread);
    let servers = stack::with(|stack| stack.name_servers());
    for (timeout, &server) in
        TIMEOUTS.into_iter().flat_map(|timeout| servers.iter().map(move |server| (timeout, server)))
    {
        let Ok(reply) = fetch(thread, server, &request, timeout) else { continue };
        let packet = DnsPacket::new_unchecked(&reply[..]);
        match (packet.rcode(), read_answer(&packet, name, query)) {
            (DnsRcode::NXDomain, _) => return Err(Failure::NoSuchName),
            (DnsRcode::NoError, Some(answer)) => return Ok(answer),
            _ => {}
        }
    }
    Err(Failure::NoAnswer)
}

//! Damaged frames and floods.

use std::cell::RefCell;
use std::rc::Rc;

use ibrik_network::{Budget, MILLISECOND, SECOND};
use ibrik_platform::network::{Membership, Sockets, Streams};
use proptest::prelude::*;
use smoltcp::wire::{IpAddress, IpProtocol, Ipv4Packet, Ipv6Packet, checksum};

use crate::cable::{BUDGET, Cable, SERVER, SERVER_6, address};
use crate::datagrams::bound;

/// Makes the checksums right, as far as the frame still has any, so that damage gets past them.
fn reseal(frame: &mut [u8]) -> Option<()> {
    let (source, destination, protocol, payload): (IpAddress, IpAddress, _, _);
    let (mut ipv4, mut ipv6);
    if frame.get(12..14)? == [8, 0] {
        ipv4 = Ipv4Packet::new_checked(&mut frame[14..]).ok()?;
        ipv4.fill_checksum();
        (source, destination, protocol) = (ipv4.src_addr().into(), ipv4.dst_addr().into(), ipv4.next_header());
        payload = ipv4.payload_mut();
    } else {
        ipv6 = Ipv6Packet::new_checked(&mut frame[14..]).ok()?;
        (source, destination, protocol) = (ipv6.src_addr().into(), ipv6.dst_addr().into(), ipv6.next_header());
        payload = ipv6.payload_mut();
    }
    let addresses = checksum::pseudo_header(&source, &destination, protocol, payload.len() as u32);
    let (offset, addresses) = match protocol {
        IpProtocol::Tcp => (16, addresses),
        IpProtocol::Udp => (6, addresses),
        IpProtocol::Icmpv6 => (2, addresses),
        _ => (2, 0),
    };
    payload.get_mut(offset..offset + 2)?.fill(0);
    let sum = !checksum::combine(&[addresses, checksum::data(payload)]);
    payload[offset..offset + 2].copy_from_slice(&sum.to_be_bytes());
    Some(())
}

/// Has every kind of frame cross the cable. Calls may fail.
fn converse(cable: &mut Cable) {
    let listener = cable.listen(8);
    let (client, server) = (bound(&mut cable.client, 7), bound(&mut cable.server, 80));
    for (peer, group) in [(SERVER, "239.1.2.3"), (SERVER_6, "ff02::99")] {
        _ = cable.server.set_membership(server, group.parse().unwrap(), 0, Membership::Join(None));
        let socket = cable.start_connecting(peer);
        cable.wait(2 * SECOND);
        _ = cable.client.send_to(client, &[1; 4000], address(peer));
        _ = cable.client.send_to(client, b"nobody", (address(peer).ip(), 9).into());
        let Ok((accepted, _)) = cable.server.accept(listener) else { continue };
        for _ in 0..3 {
            _ = (cable.client.write(socket, &[2; 9000]), cable.server.write(accepted, &[3; 700]));
            _ = cable.client.send_urgent(socket, 4);
            cable.wait(300 * MILLISECOND);
            _ = (cable.client.read(socket, &mut [0; 500]), cable.server.read(accepted, &mut [0; 20_000]));
        }
        _ = (cable.client.shut_down(socket, false, true), cable.server.shut_down(accepted, false, true));
        cable.wait(SECOND);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_frames_break_nothing(
        damage in prop::collection::vec(prop::option::weighted(0.3, (12..110usize, any::<u8>(), 0..8u8)), 200),
    ) {
        let mut cable = Cable::new();
        let (mut damage, incoming) = (damage.into_iter(), cable.incoming.clone());
        let late = Rc::new(RefCell::new(Vec::new()));
        let copies = late.clone();
        cable.filter = Box::new(move |frame| {
            if let Some(Some((offset, value, how))) = damage.next() {
                let offset = offset % frame.len();
                match how {
                    0 => frame.truncate(offset),
                    1 => return false,
                    2..5 => frame[offset] = value,
                    _ => frame[offset] ^= 1 << (value % 8),
                }
                reseal(frame);
                copies.borrow_mut().push(frame.clone());
            }
            true
        });
        converse(&mut cable);
        incoming.iter().for_each(|frames| frames.lock().extend(late.borrow().iter().cloned()));
        cable.wait(SECOND);
        cable.filter = Box::new(|_| true);
        cable.client.close_all();
        cable.server.close_all();
        cable.wait(300 * SECOND);
        prop_assert_eq!([cable.client.usage(), cable.server.usage()], [(0, 0); 2]);
        let listener = cable.listen(1);
        let ends = cable.connect(listener, SERVER);
        cable.exchange(ends, 5000);
    }

    #[test]
    fn control_messages_of_any_content_break_nothing(
        kind in prop::sample::select(vec![1u8, 2, 128, 130, 133, 134, 135, 136, 137]),
        body in prop::collection::vec(prop_oneof![0..6u8, any::<u8>()], 0..100),
    ) {
        let mut cable = Cable::new();
        let ends = ["[fe80::1]:0", SERVER_6].map(|end| match address(end).ip() {
            std::net::IpAddr::V6(address) => address.octets(),
            _ => unreachable!(),
        });
        let start = [2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x86, 0xdd, 0x60, 0, 0, 0, 0, body.len() as u8 + 4, 58, 255];
        let mut frame = [&start[..], ends.as_flattened(), &[kind, 0, 0, 0], &body].concat();
        reseal(&mut frame).unwrap();
        cable.incoming[1].lock().push_back(frame);
        let listener = cable.listen(1);
        let ends = cable.connect(listener, SERVER_6);
        cable.exchange(ends, 100);
    }
}

#[test]
fn a_wrong_checksum_is_noticed() {
    let mut cable = Cable::new();
    let listener = cable.listen(1);
    let ends = cable.connect(listener, SERVER);
    let mut count = 0;
    cable.filter = Box::new(move |frame| {
        count += 1;
        *frame.last_mut().unwrap() ^= u8::from(count % 17 == 0);
        true
    });
    cable.exchange(ends, 300_000);
}

#[test]
fn a_flood_of_handshakes_is_bounded_and_keeps_nobody_out() {
    let mut cable = Cable::with("", Budget { sockets: 1000, ..BUDGET });
    let listener = cable.listen(8);
    // The server's answers to these are lost, so they stay half open.
    cable.filter = Box::new(|frame| frame.get(34..36) != Some(&[0, 80]));
    for _ in 0..3000 {
        let socket = cable.start_connecting(SERVER);
        cable.wait(300);
        cable.client.close(socket).unwrap();
        assert!(cable.server.usage().0 <= 257);
    }
    assert_eq!(cable.server.usage().0, 257);
    cable.filter = Box::new(|_| true);
    let ends = cable.connect(listener, SERVER);
    cable.exchange(ends, 100);
}

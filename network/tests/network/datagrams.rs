//! UDP over the card.

use ibrik_network::{MILLISECOND, Stack};
use ibrik_platform::files::{Descriptor, Errno};
use ibrik_platform::network::{Membership, Protocol, SocketOption, Sockets, Streams};

use crate::cable::{Cable, SERVER, SERVER_6, address};

pub fn bound(stack: &mut Stack, port: u16) -> Descriptor {
    let socket = stack.socket(Protocol::Udp, true).unwrap();
    stack.bind(socket, address(&format!("[::]:{port}"))).unwrap();
    socket
}

#[test]
fn datagrams_of_every_size_arrive() {
    let mut cable = Cable::new();
    let (client, server) = (bound(&mut cable.client, 7), bound(&mut cable.server, 80));
    for (peer, sender) in [(SERVER, "10.1.0.1:7"), (SERVER_6, "[fd00::1]:7")] {
        for size in [65507, 0, 1, 1452, 1453, 1472, 1473, 9000] {
            let (data, mut buffer): (Vec<u8>, _) = ((0..size).map(|index| (index % 251) as u8).collect(), [0; 65536]);
            cable.client.send_to(client, &data, address(peer)).unwrap();
            cable.wait(MILLISECOND);
            assert_eq!(cable.server.receive_from(server, &mut buffer), Ok((size, address(sender))));
            assert!(buffer[..size] == data);
        }
    }
    assert_eq!(cable.client.send_to(client, &[0; 65508], address(SERVER)), Err(Errno::EMSGSIZE));
}

#[test]
fn a_connected_socket_hears_that_nothing_listens() {
    let mut cable = Cable::new();
    for peer in [SERVER, SERVER_6] {
        let socket = bound(&mut cable.client, 0);
        cable.client.connect(socket, address(peer)).unwrap();
        cable.client.write(socket, b"hello").unwrap();
        cable.wait(2 * MILLISECOND);
        assert_eq!(cable.client.read(socket, &mut [0; 9]), Err(Errno::ECONNREFUSED));
    }
}

#[test]
fn groups_reach_their_members_only() {
    let mut cable = Cable::new();
    let (client, server) = (bound(&mut cable.client, 7), bound(&mut cable.server, 80));
    let arrives = |cable: &mut Cable, peer: &str| {
        cable.client.send_to(client, b"all", address(peer)).unwrap();
        cable.wait(MILLISECOND);
        cable.server.read(server, &mut [0; 9]).is_ok()
    };
    for (peer, sender) in [("239.1.2.3:80", "10.1.0.1"), ("[ff02::99]:80", "fe80::ff:fe00:1")] {
        let sender = sender.parse().unwrap();
        assert!(!arrives(&mut cable, peer));
        for (change, is_heard) in [
            (Membership::Join(None), true),
            (Membership::Block(sender), false),
            (Membership::Leave(None), false),
            (Membership::Join(Some(sender)), true),
        ] {
            cable.server.set_membership(server, address(peer).ip(), 0, change).unwrap();
            assert_eq!(arrives(&mut cable, peer), is_heard, "{peer} after {change:?}");
        }
    }
    assert_eq!(cable.client.send_to(client, b"all", address("10.1.0.255:80")), Err(Errno::EACCES));
    cable.client.set_option(client, SocketOption::Broadcast, 1).unwrap();
    assert!(arrives(&mut cable, "10.1.0.255:80") && arrives(&mut cable, "255.255.255.255:80"));
}

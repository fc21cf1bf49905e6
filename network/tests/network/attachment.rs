//! How a card gets its address.

use std::net::IpAddr;

use ibrik_network::{MILLISECOND, SECOND, Settings};
use ibrik_platform::ThreadId;
use ibrik_platform::network::{Interfaces, SocketOption, Sockets, Streams};

use crate::cable::{BUDGET, Cable, address, machine};
use crate::datagrams::bound;

#[test]
fn settings_are_checked_and_survive_writing() {
    let text = "address 10.0.0.2/24\naddress fd00::2/64\ngateway 10.0.0.1\ndns 10.0.0.3\nloss 0.5\n";
    assert_eq!(text.parse::<Settings>().unwrap().to_string(), text);
    for bad in
        ["address 10.0.0.2", "address 10.0.0.2/33", "address 127.0.0.2/8", "dns 224.0.0.1", "loss 99", "dns", "x y"]
    {
        assert!(bad.parse::<Settings>().unwrap_err().to_string().contains("' is not "), "{bad}");
    }
}

#[test]
fn without_a_server_waiting_for_an_address_ends() {
    let (mut stack, ..) = machine(1, "", BUDGET);
    let deadline = stack.await_address(ThreadId(1)).unwrap();
    stack.begin(deadline.as_micros() as u64);
    assert_eq!(stack.await_address(ThreadId(1)), None);
    assert!(!stack.can_reach("10.1.0.2".parse().unwrap()));
}

#[test]
fn a_lease_is_taken_renewed_and_lost() {
    let mut cable = Cable::leasing();
    let server = bound(&mut cable.server, 67);
    cable.server.set_option(server, SocketOption::Broadcast, 1).unwrap();
    // The client has no address yet, so its requests are read from the cable.
    let (sender, requests) = std::sync::mpsc::channel();
    cable.filter =
        Box::new(move |frame| frame.get(34..38) != Some(&[0, 68, 0, 67]) || sender.send(frame[42..].to_vec()).is_err());
    let serve = |cable: &mut Cable, time: u64| {
        let end = cable.now + time;
        while cable.now < end {
            cable.wait(10 * MILLISECOND);
            for request in requests.try_iter() {
                let mut answer = request[..240].to_vec();
                assert_eq!(request[240..242], [53, 1]);
                answer[0] = 2;
                answer[16..20].copy_from_slice(&[10, 1, 0, 77]);
                answer.extend([53, 1, if request[242] == 1 { 2 } else { 5 }, 54, 4, 10, 1, 0, 2, 51, 4, 0, 0, 0, 20]);
                answer.extend([1, 4, 255, 255, 255, 0, 3, 4, 10, 1, 0, 2, 6, 4, 10, 1, 0, 3, 255]);
                cable.server.send_to(server, &answer, address("255.255.255.255:68")).unwrap();
            }
        }
    };
    let afar: IpAddr = "192.0.2.1".parse().unwrap();
    assert!(cable.client.await_address(ThreadId(1)).is_some() && !cable.client.can_reach(afar));
    serve(&mut cable, 50 * MILLISECOND);
    assert_eq!(cable.client.await_address(ThreadId(1)), None);
    assert_eq!(cable.client.name_servers(), ["10.1.0.3".parse::<IpAddr>().unwrap()]);
    for _ in 0..10 {
        serve(&mut cable, 5 * SECOND);
        assert!(cable.client.can_reach(afar));
    }
    cable.wait(21 * SECOND);
    assert!(!cable.client.can_reach(afar));
}

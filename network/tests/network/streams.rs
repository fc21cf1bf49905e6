//! TCP.

use ibrik_network::{Budget, MILLISECOND, NEVER, SECOND};
use ibrik_platform::files::Errno;
use ibrik_platform::network::{Events, Readiness, SocketOption, Sockets, Streams, Watch};

use crate::cable::{BUDGET, Cable, SERVER, SERVER_6, ready};

#[test]
fn streams_arrive_whole_and_leave_nothing_behind() {
    for (peer, loss) in [(SERVER, 0), (SERVER_6, 0), (SERVER, 1), (SERVER_6, 5), (SERVER, 15)] {
        let mut cable = Cable::with(&format!("loss {loss}"), BUDGET);
        let listener = cable.listen(1);
        let ends = cable.connect(listener, peer);
        cable.exchange(ends, if loss > 5 { 300_000 } else { 3_000_000 });
        assert!(loss > 1 || cable.now < SECOND, "{} µs at {loss}%", cable.now);
        cable.client.close_all();
        cable.server.close_all();
        cable.wait(200 * SECOND);
        assert_eq!([cable.client.usage(), cable.server.usage()], [(0, 0); 2]);
        assert_eq!(cable.step(cable.now), NEVER);
    }
}

#[test]
fn losses_are_repaired_quickly_without_selective_acknowledgements() {
    let mut cable = Cable::with("loss 1", BUDGET);
    cable.filter = Box::new(|frame| {
        // Moving the option's two bytes to an unknown kind, and the window down as far, keeps the checksum.
        if frame.len() > 62 && frame[23] == 6 && frame[47] & 2 != 0 {
            assert_eq!(frame[61], 4);
            (frame[61], frame[49]) = (frame[61] + 100, frame[49] - 100);
        }
        true
    });
    let listener = cable.listen(1);
    let ends = cable.connect(listener, SERVER);
    cable.exchange(ends, 3_000_000);
    assert!(cable.now < 3 * SECOND, "{} µs", cable.now);
}

#[test]
fn a_request_and_its_answer_take_a_frame_each() {
    let mut cable = Cable::new();
    let listener = cable.listen(1);
    let (client, server) = cable.connect(listener, SERVER);
    let before = cable.frames;
    for _ in 0..100 {
        cable.client.write(client, b"ping").unwrap();
        cable.step(NEVER);
        assert_eq!(cable.server.read(server, &mut [0; 9]), Ok(4));
        cable.server.write(server, b"po").unwrap();
        cable.server.write(server, b"ng").unwrap();
        cable.step(NEVER);
        assert_eq!(cable.client.read(client, &mut [0; 9]), Ok(4));
    }
    assert_eq!(cable.frames - before, 200);
}

#[test]
fn idle_connections_have_no_timer_buffer_or_place_in_a_selector() {
    let mut cable = Cable::new();
    let (listener, selector) = (cable.listen(1), cable.server.selector().unwrap());
    let pairs: Vec<_> = (0..2000).map(|_| cable.connect(listener, SERVER)).collect();
    for &(client, server) in &pairs {
        cable.server.watch(selector, server, Watch::Add(Events::READ)).unwrap();
        cable.server.write(server, b"hello").unwrap();
        cable.step(NEVER);
        assert_eq!(cable.client.read(client, &mut [0; 9]), Ok(5));
    }
    cable.wait(5 * SECOND);
    assert_eq!((cable.step(cable.now), cable.server.usage().1), (NEVER, 0));
    assert_eq!(ready(&mut cable.server, selector, Events::READ), Events::empty());
    cable.client.write(pairs[777].0, b"!").unwrap();
    cable.step(NEVER);
    let mut reported = Vec::new();
    cable.server.select(selector, 10, &mut |descriptor, events| reported.push((descriptor, events))).unwrap();
    assert_eq!(reported, [(pairs[777].1, Events::READ)]);
}

#[test]
fn a_full_backlog_makes_peers_wait() {
    let mut cable = Cable::new();
    let listener = cable.listen(2);
    let mut connected = Vec::new();
    let sockets = [(); 5].map(|()| {
        let socket = cable.start_connecting(SERVER);
        cable.wait(MILLISECOND);
        connected.push(ready(&mut cable.client, socket, Events::WRITE) == Events::WRITE);
        socket
    });
    assert_eq!(connected, [true, true, true, false, false]);
    (0..3).for_each(|_| _ = cable.server.accept(listener).unwrap());
    cable.wait(2 * SECOND);
    assert_eq!(sockets.map(|socket| ready(&mut cable.client, socket, Events::WRITE)), [Events::WRITE; 5]);
}

#[test]
fn failures_have_linuxs_numbers() {
    let mut cable = Cable::new();
    let sockets = ["10.1.0.2:81", "10.1.0.9:80", "[fd00::9]:80"].map(|peer| cable.start_connecting(peer));
    cable.wait(5 * SECOND);
    let errors = sockets.map(|socket| cable.client.take_error(socket).unwrap_err());
    assert_eq!(errors, [Errno::ECONNREFUSED, Errno::EHOSTUNREACH, Errno::EHOSTUNREACH]);

    let listener = cable.listen(1);
    let [writer, keeper] = [(); 2].map(|()| cable.connect(listener, SERVER).0);
    cable.client.set_option(keeper, SocketOption::KeepAlive, 1).unwrap();
    cable.client.set_option(keeper, SocketOption::KeepAliveIdle, 1).unwrap();
    cable.wait(1000 * SECOND);
    assert_eq!(cable.client.read(keeper, &mut [0]), Err(Errno::EAGAIN));
    // Only ARP still passes.
    cable.filter = Box::new(|frame| frame[12..14] == [8, 6]);
    cable.client.write(writer, b"anyone?").unwrap();
    let connector = cable.start_connecting(SERVER);
    cable.wait(1000 * SECOND);
    assert_eq!(
        [writer, keeper, connector].map(|socket| cable.client.read(socket, &mut [0])),
        [Err(Errno::ETIMEDOUT); 3]
    );
}

#[test]
fn a_closed_window_lasts_and_reopens_though_its_update_is_lost() {
    let mut cable = Cable::new();
    let listener = cable.listen(1);
    cable.server.set_option(listener, SocketOption::ReceiveBuffer, 10_000).unwrap();
    let (client, server) = cable.connect(listener, SERVER);
    assert_eq!(cable.client.write(client, &[7; 15_000]), Ok(15_000));
    cable.wait(3000 * SECOND);
    let first = cable.server.read(server, &mut [0; 20_000]).unwrap();
    assert!(first <= 10_000);
    cable.filter = Box::new(|_| false);
    cable.wait(MILLISECOND);
    cable.filter = Box::new(|_| true);
    cable.wait(130 * SECOND);
    assert_eq!(cable.server.read(server, &mut [0; 20_000]), Ok(15_000 - first));
}

#[test]
fn a_window_that_was_long_closed_does_not_delay_the_repair_of_a_loss() {
    let mut cable = Cable::new();
    let listener = cable.listen(1);
    cable.server.set_option(listener, SocketOption::ReceiveBuffer, 10_000).unwrap();
    let (client, server) = cable.connect(listener, SERVER);
    assert_eq!(cable.client.write(client, &[7; 15_000]), Ok(15_000));
    cable.wait(3000 * SECOND);
    let first = cable.server.read(server, &mut [0; 20_000]).unwrap();
    // The window's update passes, and the data that follows it does not.
    cable.filter = Box::new(|frame| frame.len() < 100);
    cable.wait(MILLISECOND);
    cable.filter = Box::new(|_| true);
    cable.wait(SECOND);
    assert_eq!(cable.server.read(server, &mut [0; 20_000]), Ok(15_000 - first));
}

#[test]
fn slow_peers_neither_exhaust_memory_nor_starve_others() {
    let budget = Budget { bytes: 2 << 20, ..BUDGET };
    let mut cable = Cable::with("", budget);
    let listener = cable.listen(1);
    for _ in 0..40 {
        let (client, server) = cable.connect(listener, SERVER);
        cable.client.set_option(client, SocketOption::ReceiveBuffer, 1).unwrap();
        cable.client.set_option(client, SocketOption::SendBuffer, 60_000).unwrap();
        for _ in 0..3 {
            _ = cable.server.write(server, &[1; 600_000]);
            cable.wait(MILLISECOND);
        }
        _ = cable.client.write(client, &[1; 600_000]);
        cable.wait(MILLISECOND);
        assert!(cable.server.usage().1 <= budget.bytes);
    }
    assert!(cable.server.usage().1 > budget.bytes / 2);
    let ends = cable.connect(listener, SERVER);
    cable.exchange(ends, 500_000);
}

//! What the stack asks of a card under load and at rest.

use std::sync::{Arc, Mutex};

use ibrik_network::{Instant, Link, MILLISECOND, NEVER, Plug, hardware_address};
use ibrik_platform::ThreadId;
use ibrik_platform::files::Descriptor;
use ibrik_platform::network::{Events, Readiness, Streams, Watch};

use crate::cable::{Cable, SERVER};

#[derive(Default)]
struct Record {
    interrupts: bool,
    untold: usize,
    /// How many frames each notification was for.
    batches: Vec<usize>,
}

struct Watched(Plug, Arc<Mutex<Record>>);

impl Link for Watched {
    fn hardware_address(&self) -> [u8; 6] {
        self.0.hardware_address()
    }

    fn receive(&mut self, now: Instant, take: &mut dyn FnMut(&[u8])) -> bool {
        self.0.receive(now, take)
    }

    fn reserve(&mut self) -> Option<&mut [u8]> {
        self.0.reserve()
    }

    fn commit(&mut self, length: usize) {
        self.0.commit(length);
        self.1.lock().unwrap().untold += 1;
    }

    fn flush(&mut self, _: Instant) {
        let mut record = self.1.lock().unwrap();
        let count = std::mem::take(&mut record.untold);
        record.batches.extend((count > 0).then_some(count));
    }

    fn set_interrupts(&mut self, are_on: bool) {
        self.1.lock().unwrap().interrupts = are_on;
    }
}

/// A server whose parked thread has been woken by requests on `count` connections, and has selected them.
fn busy_server(count: usize) -> (Cable, Arc<Mutex<Record>>, Descriptor, Vec<Descriptor>) {
    let (mut cable, record) = (Cable::new(), Arc::<Mutex<Record>>::default());
    let plug = Plug::new(hardware_address(2), cable.incoming[1].clone(), cable.outgoing[0].clone());
    cable.server.attach(Some(Box::new(Watched(plug, record.clone()))), &"address 10.1.0.2/24".parse().unwrap());
    let (listener, selector) = (cable.listen(1), cable.server.selector().unwrap());
    let pairs: Vec<_> = (0..count).map(|_| cable.connect(listener, SERVER)).collect();
    for &(client, server) in &pairs {
        cable.server.watch(selector, server, Watch::Add(Events::READ)).unwrap();
        cable.client.write(client, b"request").unwrap();
    }
    assert!(cable.server.poll(selector, Events::READ, ThreadId(7), true).is_empty());
    assert!(record.lock().unwrap().interrupts);
    cable.step(NEVER);
    assert_eq!(cable.server.finish().woken[..], [ThreadId(7)]);
    assert!(!record.lock().unwrap().interrupts);
    let mut ready = Vec::new();
    assert_eq!(cable.server.select(selector, count, &mut |socket, _| ready.push(socket)), Ok(count));
    record.lock().unwrap().batches.clear();
    (cable, record, selector, ready)
}

/// Gives the next deadline.
fn answer(cable: &mut Cable, socket: Descriptor, after: u64) -> Instant {
    cable.now += after;
    cable.server.begin(cable.now);
    cable.server.read(socket, &mut [0; 99]).unwrap();
    cable.server.write(socket, b"answer").unwrap();
    cable.server.finish().deadline
}

#[test]
fn brisk_answers_share_a_notification_and_parking_brings_interrupts_back() {
    let (mut cable, record, selector, ready) = busy_server(12);
    for (index, &socket) in ready.iter().enumerate() {
        answer(&mut cable, socket, if index == 0 { MILLISECOND } else { 10 });
    }
    assert_eq!(record.lock().unwrap().batches, [1, 8, 3]);
    assert_eq!(cable.server.select(selector, 12, &mut |_, _| ()), Ok(0));
    assert!(cable.server.poll(selector, Events::READ, ThreadId(7), true).is_empty());
    assert!(record.lock().unwrap().interrupts);
}

#[test]
fn a_server_that_turns_away_holds_up_neither_answers_nor_requests() {
    let (mut cable, record, _, ready) = busy_server(3);
    answer(&mut cable, ready[0], MILLISECOND);
    let deadline = answer(&mut cable, ready[1], 10);
    assert!(record.lock().unwrap().untold == 1 && deadline <= cable.now + 4 * MILLISECOND);
    cable.wait(9 * MILLISECOND);
    let record = record.lock().unwrap();
    assert!(record.untold == 0 && record.interrupts);
}
